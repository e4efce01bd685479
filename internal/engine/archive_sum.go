package engine

import (
	"slices"
	"strings"

	"windrow/schemas"
)

// This file sums up the steps that go to an archive.

func (c *cutting) cut(dropped int) cut {
	next := cut{map[*Table]*past{}, dropped}
	if len(c.archive) > 0 {
		next.steps += c.archive[len(c.archive)-1].steps
	}
	for table, firm := range c.firm {
		if firm > 0 {
			next.pasts[table] = c.pastOf(table)
		}
	}
	for slot := range c.snapshot.Published.All() {
		if past := next.pasts[tableNamed(c.tables, slot.Table)]; past != nil && past.summedUp().Contains(slot.Start) && !slices.Contains(past.places, slot.Place) {
			past.places = append(slices.Clip(past.places), slot.Place)
		}
	}
	return next
}

func (c *cutting) pastOf(table *Table) *past {
	earlier := c.archive.pastOf(table)
	steps := withoutInputs(c.Steps[table][:c.firm[table]])
	gone, next := steps[:c.dropped[table]], *earlier
	warned := earlier.premise.warned || slices.ContainsFunc(steps, func(step *Step) bool { return len(step.Violations) > 0 })
	next.anchors, next.premise = slices.Clone(steps[len(gone):]), c.premiseOf(table, warned)
	next.all = earlier.all || c.firmUntil(table) == schemas.NoEnd
	if next.span.End, next.until = spanOf(steps).End, next.anchors[0].Window.Start; earlier == noPast {
		next.span.Start = steps[0].Window.Start
	}
	next.shapes, next.publishedAt = shapes(earlier.shapes, gone), c.lastPublished(table, gone)
	next.notable = slices.Concat(earlier.notable, slices.DeleteFunc(slices.Clone(gone), func(step *Step) bool { return !step.notable() }))
	c.addShown(&next, table, gone)
	if table.isStream() {
		next.records, next.account = c.recordsByFeed(table, spanOf(gone)), c.accountOf(table, spanOf(gone))
		for _, step := range gone {
			next.history = hashOf(next.history + step.Fingerprint)
		}
	}
	return &next
}

// withoutInputs returns copies that keep no other step in memory.
func withoutInputs(steps []*Step) []*Step {
	copies := make([]*Step, len(steps))
	for i, step := range steps {
		copies[i] = new(*step)
		copies[i].inputs, copies[i].after, copies[i].read = nil, nil, nil
	}
	return copies
}

func (s *Step) notable() bool {
	return s.Frozen || len(s.Violations) > 0 || (s.Ledger.Rejected+s.Ledger.Conflicts > 0 && !s.expired)
}

func (c *cutting) addShown(next *past, table *Table, gone []*Step) {
	kept := slices.DeleteFunc(slices.Clone(gone), func(step *Step) bool { return !step.kept })
	if len(kept) == 0 || (table.hidden && len(table.places) == 0) {
		return
	}
	shown, events := make([]shownWindow, len(kept)), tableNamed(c.tables, table.group)
	for i, step := range kept {
		shown[i] = c.shownWindow(step, events)
	}
	var fingerprints strings.Builder
	if next.whole != nil {
		fingerprints.WriteString(next.whole.Fingerprint)
	}
	if c.isQueried(table) {
		writeFingerprints(&fingerprints, kept)
	}
	next.shown = slices.Concat(next.shown, shown)
	next.whole = &Step{
		Table: table, Window: schemas.Window{Start: next.shown[0].Start, End: spanOf(kept).End},
		Fingerprint: fingerprints.String(), Closed: true, Ledger: noLedger, kept: true,
	}
}

// isQueried reports whether any model or check reads a table.
func (c *cutting) isQueried(table *Table) bool {
	return slices.ContainsFunc(c.tables, func(reader *Table) bool {
		return slices.ContainsFunc(append(reader.checkQueries(), reader), func(query *Table) bool { return query.reads[table.Name] == table })
	})
}

// with adds a cut, and thins out the others: going back to some window plans at most about twice as many as have come since.
func (a archive) with(newest cut) archive {
	cuts := archive{newest}
	for i, earlier := range slices.Backward(a) {
		later, before := cuts[len(cuts)-1].steps, 0
		if i > 0 {
			before = a[i-1].steps
		}
		if later-before > newest.steps-later {
			cuts = append(cuts, earlier.sharing(newest))
		}
	}
	slices.Reverse(cuts)
	return cuts
}

// sharing returns the cut with the lists of a later one, which begin with its own.
func (c cut) sharing(later cut) cut {
	shared := cut{map[*Table]*past{}, c.steps}
	for table, own := range c.pasts {
		past, longer := *own, later.pasts[table]
		if past.shown, past.notable = longer.shown[:len(past.shown)], longer.notable[:len(past.notable)]; past.whole != nil {
			past.whole = new(*past.whole)
			past.whole.Fingerprint = longer.whole.Fingerprint[:len(past.whole.Fingerprint)]
		}
		shared.pasts[table] = &past
	}
	return shared
}
