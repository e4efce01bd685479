package engine

import (
	"context"
	"math"
	"slices"
	"time"

	"windrow/internal/catalog"
	"windrow/schemas"
)

const (
	// slicePerRecent times Engine.RecentWindows is how many windows of a table a first plan reads at a time.
	slicePerRecent = 32
	// After going back, nothing is archived for restAfterRecall times Engine.ArchiveEvery, as one late record seldom comes alone.
	restAfterRecall = 10
)

// planning is the way from one plan to the next: it reads what that needs of the catalog, and moves the archive's cut.
type planning struct {
	*Engine
	now time.Time
	// plan is the latest so far, or nil.
	plan     *Plan
	archives bool
}

// planNext reads a history slice by slice if there is no plan to go on from, so that it is never all in memory.
func (e *Engine) planNext(ctx context.Context) (*Plan, error) {
	last := e.last
	if last.plan != nil && last.plan.retyped() && len(last.plan.archive) > 0 {
		last.plan, last.archiveAt = nil, time.Time{}
	}
	p := &planning{Engine: e, now: e.Now(), plan: last.plan}
	if p.archives = !last.whole && !p.now.Before(last.archiveAt); p.archives {
		last.archiveAt = p.now.Add(e.ArchiveEvery)
	}
	for windows, done := slicePerRecent*e.RecentWindows, false; !done; done = p.plan.until == schemas.NoEnd {
		if err := p.advance(ctx, p.sliceEnd(windows)); err != nil {
			return nil, err
		}
		before := p.plan
		if err := p.archive(ctx); err != nil {
			return nil, err
		}
		if p.plan == before { // Its steps are planned again with each slice.
			windows *= 2
		}
	}
	p.plan.key, last.plan = e.keyOf(p.plan.snapshot.Pulse, p.now), p.plan
	return p.plan, nil
}

// archive cuts the plan for as long as that is worth it.
func (p *planning) archive(ctx context.Context) error {
	for p.archives {
		shorter, err := p.archived(ctx, p.plan)
		if shorter == nil {
			return err
		}
		p.plan = shorter
	}
	return nil
}

// retyped reports whether a table has got another layout since the plan was made.
func (p *Plan) retyped() bool {
	return slices.ContainsFunc(p.tables, func(table *Table) bool { return table.layout != p.bases[table].layout })
}

// plannedUntil is the time before which the catalog has been read.
func (p *planning) plannedUntil() int64 {
	if p.plan == nil {
		return math.MinInt64
	}
	return p.plan.until
}

// sliceEnd is the time by which some table has about so many windows more, or NoEnd if none has by now.
func (p *planning) sliceEnd(windows int) int64 {
	end := int64(schemas.NoEnd)
	for _, table := range p.tables {
		bounds := table.bounds()
		bounds.Start, bounds.End = max(bounds.Start, p.plannedUntil()), min(bounds.End, p.now.Unix())
		if !p.archives || table.Grid.Whole() || bounds.Start <= 0 || bounds.Start >= bounds.End {
			continue
		}
		first := table.Grid.At(bounds.Start)
		if after := first.Start + int64(windows)*(first.End-first.Start); after < bounds.End {
			end = min(end, after)
		}
	}
	return end
}

// advance plans the windows before a time. It falls back on earlier cuts until one holds, and reads again what those lack.
func (p *planning) advance(ctx context.Context, until int64) (err error) {
	next, earlier, unread := &Plan{}, p.plan, p.everyTable(p.plannedUntil(), until)
	if earlier != nil {
		next = earlier
	}
	for {
		before, archive := next.snapshot, next.archive
		next = &Plan{tables: p.tables, now: p.now, until: until}
		if next.snapshot, err = p.catalog.SnapshotSince(ctx, p.project, before, unread); err != nil {
			return err
		}
		if before != nil && next.snapshot.Changed == nil {
			next, earlier, unread = &Plan{}, nil, p.everyTable(math.MinInt64, until)
			continue
		}
		if len(unread) > 0 {
			earlier = nil
		}
		if next.archive = archive.untouchedBy(next.snapshot); len(next.archive) == len(archive) {
			if next.complete(earlier) {
				p.plan = next
				return nil
			}
			next.archive = archive[:len(archive)-1]
		}
		unread = archive.beyond(next.archive)
		p.archives, p.last.archiveAt = false, p.now.Add(restAfterRecall*p.ArchiveEvery)
	}
}

// everyTable is nil for no time, and for all of it, which a first snapshot reads unasked.
func (p *planning) everyTable(from, until int64) catalog.Stretches {
	within, stretches := schemas.Window{Start: from, End: until}, catalog.Stretches{}
	if from == until || within == schemas.AllTime {
		return nil
	}
	for _, table := range p.tables {
		if !table.Grid.Whole() {
			stretches[table.Name] = within
		}
	}
	return stretches
}
