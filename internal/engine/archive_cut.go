package engine

import (
	"context"
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"windrow/schemas"
)

// This file finds which of a plan's steps can go to its archive.

// cutting is the search for a plan's next cut.
type cutting struct {
	*Plan
	// recent is how many of a table's newest windows stay out of it, and calmSince when what its windows all read may last have changed.
	recent    int
	calmSince time.Time
	// firm counts each table's steps, from the first, that go into the cut, and dropped those of them that are no anchors.
	firm, dropped map[*Table]int
}

// archived returns a plan with fewer steps, or nil if too few could go.
func (e *Engine) archived(ctx context.Context, plan *Plan) (*Plan, error) {
	c := &cutting{plan, e.RecentWindows, plan.now.Add(-e.calmFor()), map[*Table]int{}, map[*Table]int{}}
	for _, table := range plan.tables {
		anchors := len(plan.archive.pastOf(table).anchors)
		reconciled, err := e.countReconciled(ctx, c.firmSteps(table))
		if err != nil {
			return nil, err
		}
		c.firm[table] = anchors + reconciled
	}
	c.findAnchors()
	held, dropped := 0, 0
	for table, steps := range plan.Steps {
		held, dropped = held+len(steps), dropped+c.dropped[table]
	}
	if dropped < e.RecentWindows || 4*dropped < held { // Those that stay are planned again.
		return nil, nil
	}
	next := &Plan{tables: plan.tables, now: plan.now, until: plan.until, archive: plan.archive.with(c.cut(dropped))}
	if next.snapshot = plan.snapshot.Without(next.archive.beyond(plan.archive)); next.complete(nil) {
		return next, nil
	}
	return nil, nil
}

// countReconciled counts some steps of a table, from the first, that a reconciler has no more need of.
func (e *Engine) countReconciled(ctx context.Context, steps []*Step) (int, error) {
	if len(steps) == 0 || steps[0].Table.hidden || !steps[0].Table.About.Reconcile.Counts {
		return len(steps), nil
	}
	agreeing, err := e.catalog.Agreeing(ctx, steps[0].Table.Name, spanOf(steps))
	return len(takeWhile(steps, func(step *Step) bool {
		return len(step.slots()) == 0 || agreeing[step.Window.Start] == step.Fingerprint
	})), err
}

func takeWhile(steps []*Step, holds func(*Step) bool) []*Step {
	if at := slices.IndexFunc(steps, func(step *Step) bool { return !holds(step) }); at >= 0 {
		return steps[:at]
	}
	return steps
}

// firmSteps returns the run of a table's steps, after its anchors, that stay as they are until the catalog changes in the cut, or a premise does.
func (c *cutting) firmSteps(table *Table) []*Step {
	steps := c.Steps[table]
	if len(steps) == 0 || table.Grid.Whole() || !c.prepares(table) || !c.readCalmly(table) {
		return nil
	}
	until, reads := c.finalUntil(table, c.extents[table]), slices.DeleteFunc(table.windowedReads(), func(in input) bool { return in.table == table })
	if spared := c.spared(table); len(reads) == 0 && spared > 0 {
		until = min(until, steps[max(len(steps)-spared, 0)].Window.Start)
	}
	for _, slot := range c.Removals {
		if slot.Table == table.Name && slot.Start >= steps[0].Window.Start {
			until = min(until, slot.Start)
		}
	}
	checksCalmly := c.readCalmly(table.checkQueries()...)
	return takeWhile(steps[len(c.archive.pastOf(table).anchors):], func(step *Step) bool {
		return step.Window.End <= until && !step.due() && step.Blocker == nil && !step.unforeseen &&
			(len(step.Violations) == 0 || (!step.refused && checksCalmly && table.checksStayPut(step.Window))) &&
			!slices.ContainsFunc(reads, func(in input) bool { return in.covers(step.Window).End > c.firmUntil(in.table) })
	})
}

// readCalmly reports whether some tables' wholeReads are likely to stay as they are. In a slice, only a part of what has windows is known.
func (c *cutting) readCalmly(queries ...*Table) bool {
	windowed := func(t *Table) bool { return !t.Grid.Whole() }
	for _, read := range wholeReads(queries...) {
		partial := c.until != schemas.NoEnd && (windowed(read) || slices.ContainsFunc(slices.Collect(maps.Keys(read.upstream())), windowed))
		if partial || c.lastPublished(read, c.Steps[read]).After(c.calmSince) {
			return false
		}
	}
	return true
}

// spared counts the newest windows that stay out of the cut, as late records are likeliest there. Many are cut half by half, so that there are cuts to fall back on.
func (c *cutting) spared(table *Table) int {
	switch half := (len(c.Steps[table]) - len(c.archive.pastOf(table).anchors)) / 2; {
	case half > c.recent && c.until == schemas.NoEnd:
		return half
	case c.dormant(table):
		return 0
	}
	return c.recent
}

// dormant reports whether a table's last window is no recent one, as it has ended, or its files have.
func (c *cutting) dormant(table *Table) bool {
	last := c.Steps[table][len(c.Steps[table])-1].Window
	return c.until == schemas.NoEnd && last.End+int64(c.recent)*(last.End-last.Start) <= c.now.Unix()
}

// firmUntil is the time up to which other tables may count on one.
func (c *cutting) firmUntil(table *Table) int64 {
	switch steps, firm := c.Steps[table], c.firm[table]; {
	case firm == 0:
		return math.MinInt64
	case firm == len(steps) && c.dormant(table):
		return schemas.NoEnd
	default:
		return steps[firm-1].Window.End
	}
}

// findAnchors holds on to each table's last firm step, and to those that the windows after the cut read.
func (c *cutting) findAnchors() {
	maps.Copy(c.dropped, c.firm)
	hold := func(table *Table, from int64) {
		steps := c.Steps[table]
		c.dropped[table] = sort.Search(c.dropped[table], func(i int) bool { return steps[i].Window.End > from })
	}
	for _, table := range slices.Backward(c.tables) {
		steps, until := c.Steps[table], c.firmUntil(table)
		if len(steps) == 0 || table.Grid.Whole() {
			continue
		}
		if hold(table, steps[max(c.firm[table]-1, 0)].Window.Start); until != schemas.NoEnd {
			next := table.Grid.At(max(until, steps[0].Window.Start))
			for _, in := range append(table.windowedReads(), table.checkedAgainst()...) {
				hold(in.table, in.covers(next).Start)
			}
		}
		if table.Summary != nil { // Its windows are shown with their stream's rejects.
			hold(tableNamed(c.tables, table.group), steps[c.dropped[table]].Window.Start)
		}
	}
}
