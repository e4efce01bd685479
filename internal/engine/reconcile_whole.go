package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"windrow/internal/catalog"
	"windrow/internal/models"
	"windrow/schemas"
	"windrow/sinks"
)

const (
	measureRepeats = "duplicate keys"
	// mostRepeats is how many of a database's duplicate keys are fetched.
	mostRepeats = 1000
)

// searchWhole does, once a day, what takes all of a table: it looks for holes in the offsets, and for keys that recur.
func (c *comparison) searchWhole(ctx context.Context) error {
	settings := c.table.About.Reconcile
	subject := catalog.Subject{Table: c.table.Name, Start: wholeTable, Duplicates: true}
	hasOffsets := c.table.isStream() && settings.Counts && len(c.table.Stream.Topics()) > 0
	r := &catalog.Reconciliation{Subject: subject, Fingerprint: c.Now().String(), At: c.Now()}
	if (len(settings.Key) == 0 && !hasOffsets) || !c.plan.everPublished(c.table) || !c.due(subject, r.Fingerprint, searchEvery) {
		return nil
	}
	ctx, cancel := c.limited(ctx, time.Hour)
	defer cancel()
	if hasOffsets {
		if err := c.findHoles(ctx, r); err != nil {
			return err
		}
	}
	// A stream's own key has just been applied to each window, so the first search of all of them can wait a day.
	_, searched := c.latest[subject]
	if len(settings.Key) > 0 && slices.Contains(c.table.places, sinks.ClickHouseName) && (!settings.Implied || searched || c.how == everything) {
		if err := c.findPublishedRepeats(ctx, r); err != nil {
			return err
		}
	}
	if err := c.findSourceRepeats(ctx, r); err != nil {
		return err
	}
	c.found = append(c.found, *r)
	return nil
}

func (c *comparison) findHoles(ctx context.Context, r *catalog.Reconciliation) error {
	for _, feed := range c.plan.snapshot.Feeds[c.table.Name] {
		if feed.Origin.Topic == "" {
			continue
		}
		coverage, err := c.coverageOf(ctx, feed)
		if err != nil {
			return err
		}
		for _, hole := range coverage.holes {
			addMismatch(r, "%s", hole)
		}
		r.Figures = append(r.Figures,
			catalog.Figure{Measure: "offsets of " + feed.Source, Place: atSource, Value: strconv.FormatInt(coverage.passed, 10)},
			catalog.Figure{Measure: "offsets of " + feed.Source, Place: atStaged, Value: strconv.FormatInt(coverage.covered, 10)})
	}
	return nil
}

func describeRepeats(count int64, where string, key []string, example string) string {
	return fmt.Sprintf("%s: %d in %s, such as (%s) = %s", measureRepeats, count, where, strings.Join(key, ", "), example)
}

func (c *comparison) findPublishedRepeats(ctx context.Context, r *catalog.Reconciliation) error {
	settings, server, total := c.table.About.Reconcile, c.ClickHouse(), int64(0)
	if summary, model := c.table.Summary, c.table.Model; (summary != nil && summary.HasHistory()) || (model != nil && model.ReadsItself()) {
		settings.Key = append(slices.Clone(settings.Key), schemas.WindowColumn) // Each window has its keys again.
	}
	found, err := server.Texts(ctx, models.Repeats(c.liveName(c.table), settings.Key, !c.table.Grid.Whole()))
	for _, row := range found {
		start, _ := strconv.ParseInt(row[0], 10, 64)
		count, _ := strconv.ParseInt(row[1], 10, 64)
		total, r.Mismatches = total+count, append(r.Mismatches, catalog.Mismatch{
			Start: start, Warn: settings.Implied, Message: describeRepeats(count, "the whole table", settings.Key, row[2]),
		})
	}
	r.Figures = append(r.Figures, catalog.Figure{Measure: measureRepeats, Place: server.Name(), Value: strconv.FormatInt(total, 10)})
	return err
}

// findSourceRepeats passes over a source that has a row for each version of a key.
func (c *comparison) findSourceRepeats(ctx context.Context, r *catalog.Reconciliation) error {
	key, stream := c.table.About.Reconcile.Key, c.table.Stream
	if len(key) == 0 || c.borrows() {
		return nil
	}
	if err := c.openMirrors(ctx); err != nil {
		return err
	}
	for _, m := range c.mirrors {
		if m.Source != nil && c.table.About.Reconcile.Implied && (stream.Version != schemas.None || stream.Picks(m.Source)) {
			continue
		}
		theirs := make([]string, len(key))
		for i, name := range key {
			var err error
			if theirs[i], err = m.columnFor(name); err != nil {
				return err
			}
		}
		repeats, err := m.db.Repeats(ctx, m.rows, m.between(stream.Start, stream.End), theirs, mostRepeats)
		if err != nil {
			return err
		}
		counts, examples := map[int64]int64{}, map[int64]string{}
		for _, repeat := range repeats {
			start := m.windowOf(repeat.Last, stream.Grid)
			counts[start], examples[start] = counts[start]+1, "("+strings.Join(repeat.Key, ", ")+")"
		}
		for _, start := range slices.Sorted(maps.Keys(counts)) {
			r.Mismatches = append(r.Mismatches, catalog.Mismatch{
				Start: start, Warn: m.Source != nil && c.table.About.Reconcile.Implied, Message: describeRepeats(counts[start], "the database", theirs, examples[start]),
			})
		}
		r.Figures = append(r.Figures, catalog.Figure{Measure: measureRepeats, Place: atSource, Value: strconv.Itoa(len(repeats))})
	}
	return nil
}

func (m *mirror) windowOf(text string, grid schemas.Grid) int64 {
	if m.by != nil {
		if seconds, err := m.Time.Seconds([]byte(text), &schemas.Spelling{Dates: true}, grid.Zone); err == nil {
			return grid.Floor(seconds)
		}
	}
	return wholeTable
}
