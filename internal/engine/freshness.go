package engine

import (
	"context"
	"fmt"
	"time"

	"windrow/schemas"
)

// staleness says why a table is not as fresh as it should be, or nothing.
func (c *checker) staleness(ctx context.Context, table *Table) (string, error) {
	freshness := table.About.Freshness
	if freshness.Check == nil {
		return c.plan.overdue(table), nil
	}
	g := guardsOf([]*schemas.Check{freshness.Check}, c.plan.tables)
	violations, err := c.run(about(ctx, table.Name, ""), &Step{Table: &Table{}}, g, "", 0)
	if len(violations) == 0 {
		return "", err
	}
	return "it has no row of the last " + schemas.SpellDuration(freshness.Within), nil
}

// overdue is staleness by when rows last came.
func (p *Plan) overdue(table *Table) string {
	freshness := table.About.Freshness
	if freshness.Within == 0 || freshness.Check != nil {
		return ""
	}
	last := p.lastFilled(table)
	if last.IsZero() || p.now.Sub(last) <= freshness.Within {
		return ""
	}
	return fmt.Sprintf("it has had no new rows since %s, and should within %s", last.In(table.Grid.Zone).Format(time.DateTime), schemas.SpellDuration(freshness.Within))
}

// lastFilled is when the streams that a table follows last staged records, or else began. For a table that follows
// none, it is when that was last published.
func (p *Plan) lastFilled(table *Table) (last time.Time) {
	sources := table.upstream()
	sources[table] = true
	for source := range sources {
		for _, feed := range p.snapshot.Feeds[source.Name] {
			if source.isStream() && (table.Model == nil || table.isView() || table.followsInputs()) && feed.StagedAt.After(last) {
				last = feed.StagedAt
			}
		}
	}
	if last.IsZero() {
		return p.lastPublished(table, p.Steps[table])
	}
	return last
}

// lagging says how far behind the clock a stream's topics are read, if that is too far.
func (p *Plan) lagging(stream *schemas.Stream) string {
	for _, source := range stream.Sources {
		feed := latestFeed(p.snapshot.Pulse, stream, source)
		passed := time.Unix(passedBy(feed), 0)
		if passedBy(feed) == 0 {
			passed = feed.StagedAt
		}
		ended := passed.Unix() >= min(source.Range.End, stream.End)
		if behind := p.now.Sub(passed); source.Topic != "" && !source.Retired && !ended && !passed.IsZero() && stream.MaxLag > 0 && behind > stream.MaxLag {
			return fmt.Sprintf("%s has been read up to %s, which is more than %s ago", source.Name, passed.In(stream.Grid.Zone).Format(time.DateTime), schemas.SpellDuration(stream.MaxLag))
		}
	}
	return ""
}
