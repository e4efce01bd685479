package engine

import (
	"math"
	"reflect"
	"slices"
	"sort"

	"windrow/internal/catalog"
	"windrow/schemas"
)

// This file lets a plan take over the steps of the one before that nothing has happened to, so that
// its cost follows what has changed. The result is that of planning afresh.

// basis is what a table's steps go by, beside the snapshot and the clock.
type basis struct {
	layout   string
	prepared bool
}

// carry is one plan on its way to the next.
type carry struct {
	// earlier is nil if nothing can be taken over.
	earlier *Plan
	// touchedFrom is the first window of each table in which the catalog has changed, and differsFrom that of a step that is not the earlier one.
	touchedFrom map[string]int64
	differsFrom map[*Table]int64
	// dropped lists the earlier steps that are not taken over.
	dropped []*Step
}

func newCarry(earlier *Plan, snapshot *catalog.Snapshot) *carry {
	c := &carry{touchedFrom: map[string]int64{}, differsFrom: map[*Table]int64{}}
	if snapshot.Changed != nil {
		c.earlier = earlier
	}
	for cell := range snapshot.Changed {
		if from, known := c.touchedFrom[cell.Table]; !known || cell.Start < from {
			c.touchedFrom[cell.Table] = cell.Start
		}
	}
	return c
}

// extent is a table's windows in a plan, and what tells the next plan how many of them it need not look at.
type extent struct {
	windows []schemas.Window
	// settled counts the steps, from the first, that are.
	settled int
	// Before keptFrom the sinks hold all windows or none, and horizon is that of its raw records.
	keptFrom, horizon int64
}

// planSteps gives a table its steps.
func (p *Plan) planSteps(table *Table, c *carry) {
	p.bases[table] = basis{table.layout, p.prepares(table)}
	earlier, windows := c.windowsOf(p, table)
	kept, keptFrom := p.keeps(table, windows)
	now, closedUntil := extent{windows: windows, keptFrom: keptFrom, horizon: p.horizonOf(table)}, p.reaches[table].closedUntil
	if p.void = !p.stands(table, now); p.void {
		return
	}
	undisturbed, differsFrom := c.undisturbed(table, windows), int64(schemas.NoEnd)
	taken := p.archive.pastOf(table).anchors
	if earlier != nil {
		taken = earlier[:max(len(taken), min(undisturbed, c.untouched(table, now, closedUntil)))]
	}
	p.Steps[table], now.settled = append(make([]*Step, 0, len(windows)), taken...), len(taken)
	for i := now.settled; i < len(windows); i++ {
		var before *Step
		if i < len(earlier) {
			before = earlier[i]
		}
		window := windows[i]
		step, closed, kept, expired := before, window.End <= closedUntil, kept(window), window.End <= now.horizon || (window.Start < now.horizon && table.readsRaw)
		if before == nil || !before.settled() || !closed || before.kept != kept || before.expired != expired || i >= undisturbed ||
			(differsFrom < window.Start && table.readsItself()) || p.snapshot.Changed[before.cell()] {
			step = &Step{Table: table, Window: window, Closed: closed, Ledger: noLedger, kept: kept, expired: expired}
			p.assess(step)
		}
		if step == before || step.isAs(before) {
			step = before
		} else if differsFrom = min(differsFrom, window.Start); before != nil {
			c.dropped = append(c.dropped, before)
		}
		if p.Steps[table] = append(p.Steps[table], step); now.settled == i && step.settled() {
			now.settled++
		}
	}
	switch {
	case earlier == nil && (c.earlier == nil || len(c.earlier.Steps[table]) > 0):
		differsFrom = math.MinInt64
	case len(earlier) > len(windows):
		differsFrom, c.dropped = min(differsFrom, earlier[len(windows)].Window.Start), append(c.dropped, earlier[len(windows):]...)
	}
	c.differsFrom[table], p.extents[table] = differsFrom, now
}

// windowsOf returns a table's earlier steps, unless none can be taken over, and its windows.
func (c *carry) windowsOf(p *Plan, table *Table) (earlier []*Step, windows []schemas.Window) {
	span := p.reaches[table].span
	if past := p.archive.pastOf(table); past != noPast {
		span.Start = past.until
	}
	if c.earlier != nil {
		earlier, windows = c.earlier.Steps[table], c.earlier.extents[table].windows
		if len(earlier) > 0 && (!earlier[0].Window.Contains(span.Start) || span.Start >= span.End || c.earlier.bases[table] != p.bases[table]) {
			earlier, windows, c.dropped = nil, nil, append(c.dropped, earlier...)
		}
	}
	if windows = windows[:sort.Search(len(windows), func(i int) bool { return windows[i].Start >= span.End })]; len(windows) > 0 {
		span.Start = windows[len(windows)-1].End
	}
	return earlier, append(slices.Clip(windows), table.Grid.Windows(span)...)
}

// untouched counts a table's earlier steps, from the first, that were settled, and to which nothing has happened but by their inputs.
func (c *carry) untouched(table *Table, now extent, closedUntil int64) int {
	was, until := c.earlier.extents[table], closedUntil
	if from, touched := c.touchedFrom[table.Name]; touched {
		until = min(until, from)
	}
	if was.horizon != now.horizon {
		until = min(until, was.horizon, now.horizon)
	}
	until = min(until, was.keptFrom, now.keptFrom)
	return sort.Search(min(was.settled, len(now.windows)), func(i int) bool { return now.windows[i].End > until })
}

// undisturbed counts the windows, from the first, that read only steps of other tables which have been taken over.
func (c *carry) undisturbed(table *Table, windows []schemas.Window) int {
	if table.Grid.Whole() { // Its definition may follow the clock.
		return 0
	}
	return sort.Search(len(windows), func(i int) bool {
		for _, in := range table.inputs {
			if in.table != table && in.covers(windows[i]).End > c.differsFrom[in.table] {
				return true
			}
		}
		return table.Model != nil && slices.ContainsFunc(table.Model.Reads, func(ref schemas.Ref) bool {
			read := table.reads[ref.Name]
			return ref.Outside == "" && read != table && ref.Covers(windows[i]).End > c.differsFrom[read]
		})
	})
}

func (t *Table) readsItself() bool {
	return (t.Model != nil && t.Model.ReadsItself()) || (len(t.inputs) > 0 && t.inputs[0].table == t)
}

// settled reports whether a step stays as it is for as long as its own cell and its inputs do.
func (s *Step) settled() bool { return s.Closed && !s.due() && len(s.Violations) == 0 && !s.unforeseen }

// isAs reports whether an earlier step, which may be nil, can stand for this one.
func (s *Step) isAs(earlier *Step) bool {
	return earlier != nil && !s.due() && s.Fingerprint == earlier.Fingerprint &&
		slices.Equal(s.inputs, earlier.inputs) && slices.Equal(s.after, earlier.after) && reflect.DeepEqual(s, earlier)
}

// removable yields at least the published slots that no step wants.
func (c *carry) removable(p *Plan) (slots []catalog.Slot) {
	if c.earlier == nil || !reflect.DeepEqual(c.earlier.bases, p.bases) {
		for slot := range p.snapshot.Published.All() {
			slots = append(slots, slot)
		}
		return slots
	}
	add := func(cell catalog.Cell) {
		for _, place := range p.snapshot.Places {
			slot := catalog.Slot{Cell: cell, Place: place}
			if _, published := p.snapshot.Published.Find(slot); published {
				slots = append(slots, slot)
			}
		}
	}
	for cell := range p.snapshot.Changed {
		add(cell)
	}
	for _, step := range c.dropped {
		add(step.cell())
	}
	for _, slot := range c.earlier.Removals {
		add(slot.Cell)
	}
	return slots
}
