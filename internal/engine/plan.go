package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"windrow/compact"
	"windrow/internal/catalog"
	"windrow/schemas"
	"windrow/sinks"
)

// Plan is the difference between what the tables should hold and what they do (invariant 4).
type Plan struct {
	// Steps holds the windows of every table, in order, up to date or not. Only a plan with an archive lacks the first ones.
	Steps map[*Table][]*Step
	// Due lists the steps to build, each after its inputs.
	Due []*Step
	// Removals lists what is published for windows that their tables no longer have.
	Removals []catalog.Slot

	tables   []*Table
	snapshot *catalog.Snapshot
	now      time.Time
	archive  archive
	// until is NoEnd unless the plan is only on the way to another, and knows nothing of later windows.
	until int64
	// void says that the archive's last cut no longer holds.
	void    bool
	reaches map[*Table]reach
	bases   map[*Table]basis
	extents map[*Table]extent
	// obstacles says why a group's tables are left as they are, where they are.
	obstacles map[string]error
	// histories holds, for a stream with a snapshot, a hash of each run of windows from the first.
	histories map[*Table][]string
	// changesAt is when the clock alone next changes what a model should hold, or zero.
	changesAt time.Time
	key       planKey
}

// reach is the time that a table has windows for, and that up to which they are closed.
type reach struct {
	span        schemas.Window
	closedUntil int64
}

var wholeReach = reach{schemas.Window{End: 1}, schemas.NoEnd}

// endingAt closes all windows once the table's end has been passed.
func (r reach) endingAt(end int64) reach {
	if r.closedUntil >= end {
		r.closedUntil = schemas.NoEnd
	}
	return r
}

// NewPlan has a step for every window. It depends on nothing but the tables, the snapshot and the time.
func NewPlan(tables []*Table, snapshot *catalog.Snapshot, now time.Time) *Plan {
	p := &Plan{tables: tables, snapshot: snapshot, now: now, until: schemas.NoEnd}
	p.complete(nil)
	return p
}

// complete finds a plan's steps, and reports false if it is void. It is quicker with the plan of the snapshot
// that this one was read since, which must have the same archive, and may be nil.
func (p *Plan) complete(earlier *Plan) bool {
	c := newCarry(earlier, p.snapshot)
	p.Steps, p.reaches, p.bases, p.extents = map[*Table][]*Step{}, map[*Table]reach{}, map[*Table]basis{}, map[*Table]extent{}
	p.obstacles, p.histories = map[string]error{}, map[*Table][]string{}
	for _, table := range p.tables {
		p.reaches[table] = p.reachOf(table)
		if p.planSteps(table, c); p.void {
			return false
		}
		p.leap(table)
		p.Due = append(p.Due, p.dueOf(table)...)
	}
	p.findRemovals(c.removable(p))
	return true
}

func (p *Plan) reachOf(table *Table) reach {
	r := wholeReach
	switch {
	case table.isStream():
		r = p.reachOfStream(table)
	case table.Summary != nil:
		r = p.reaches[table.inputs[len(table.inputs)-1].table]
	case table.Model != nil:
		r = p.reachOfModel(table)
	}
	if !table.Grid.Whole() {
		r.span.End, r.closedUntil = min(r.span.End, p.until), min(r.closedUntil, p.until)
	}
	return r
}

// unsettled returns a table's steps from the first that is open or due, or has violations.
func (p *Plan) unsettled(table *Table) []*Step { return p.Steps[table][p.extents[table].settled:] }

// dueOf returns a table's steps to build. If it could not be typed, one fails for all, and waits for nothing.
func (p *Plan) dueOf(table *Table) (due []*Step) {
	for _, step := range p.unsettled(table) {
		switch {
		case !step.due() || p.leavesAlone(table):
		case table.fault() != nil:
			step.inputs, step.after = nil, nil
			return []*Step{step}
		case step.Blocker == nil:
			due = append(due, step)
		}
	}
	return due
}

func (p *Plan) leavesAlone(table *Table) bool {
	return p.obstacles[table.group] != nil || errors.Is(table.fault(), errUpstream)
}

// prepares reports whether the sinks are to be brought in line with the table.
func (p *Plan) prepares(table *Table) bool { return !p.leavesAlone(table) && table.fault() == nil }

func (p *Plan) assess(step *Step) {
	table := step.Table
	var hashed strings.Builder
	frozen, isFrozen := p.frozenAs(step)
	if isFrozen && table.isStream() {
		p.assessFrozen(step, frozen)
		return
	}
	if step.Fault = table.define(step, p.now); isFrozen && step.Fault == nil {
		step.definition = deltaDefinition(frozen.Definition, step.logic)
	}
	for _, in := range table.inputs {
		step.inputs = append(step.inputs, p.read(in.table, in.covers(step.Window))...)
	}
	writeFingerprints(&hashed, step.inputs)
	switch {
	case table.isStream():
		hashed.WriteString(p.spellRaw(table.Stream, p.snapshot.Raw.At(step.cell())))
	case step.Fault != nil:
		hashed.WriteString(step.Fault.Error())
	case table.Model != nil:
		step.Fault = p.followRefs(step, &hashed)
	}
	step.Fingerprint = step.fingerprintOf(hashed.String())
	p.compare(step)
	p.keepOldRows(step)
	p.missRaw(step)
	p.assessChecks(step)
	p.findHindrance(step)
	if table.isStream() {
		recorded := p.snapshot.Published.At(step.slot(inStore))
		step.Ledger = &compact.Ledger{}
		_ = json.Unmarshal([]byte(recorded.Ledger), step.Ledger) // Before the first build there is none.
		if recorded.Fingerprint == step.Fingerprint && blocks(table.Stream, *step.Ledger) {
			step.Blocker = step
		}
	}
}

// fingerprintOf returns the one that a step has with some inputs (invariant 3).
func (s *Step) fingerprintOf(inputs string) string {
	return hashOf(fmt.Sprint(s.definition, s.Window) + inputs)
}

func writeFingerprints(hashed *strings.Builder, steps []*Step) {
	for _, step := range steps {
		hashed.WriteString(step.Fingerprint)
	}
}

// compare finds where and why a step is out of date.
func (p *Plan) compare(step *Step) {
	_, frozen := p.frozenAs(step)
	for _, slot := range step.slots() {
		if slot.Place == inChecks || (frozen && slot.Place == inStore && step.Table.isStream()) {
			continue
		}
		published := p.snapshot.Published.At(slot)
		if reason := step.differsFrom(published, slot.Place); reason != "" {
			step.Places, step.Reason = append(step.Places, slot.Place), cmp.Or(step.Reason, reason)
		} else {
			step.Fingerprint = published.Fingerprint // They are equal, and one copy will do.
		}
	}
	if step.due() && step.Table.query != nil && !step.Table.stored { // Run again, its SQL may give other rows than one sink has.
		step.Places, step.copies = step.Table.places, !slices.Contains(step.Places, sinks.ClickHouseName)
	}
	if (step.Reason == ChangedInput || step.Reason == Requested) && slices.ContainsFunc(step.inputs, (*Step).revising) {
		step.Reason = ChangedUpstream
	}
}

// keepOldRows lets a model's window keep its rows if what it would be built from is no longer kept.
func (p *Plan) keepOldRows(step *Step) {
	if !step.due() || !errors.Is(step.Fault, errUnkept) || step.copies {
		return
	}
	for _, place := range step.Table.places {
		if !step.Table.fits(p.snapshot.Published.At(step.slot(place))) {
			return
		}
	}
	step.Frozen, step.Places, step.Reason, step.Fingerprint = true, nil, "", p.shown(step).Fingerprint
}

// findHindrance finds what stands in the way of a step that is due.
func (p *Plan) findHindrance(step *Step) {
	if !step.due() {
		return
	}
	if step.Fault != nil && !step.copies {
		step.Blocker = step
	}
	for _, input := range step.inputs {
		step.Blocker = cmp.Or(step.Blocker, input.Blocker)
	}
	if failed := p.snapshot.Failed[step.cell()]; failed.Definition == step.definition {
		step.Failure, step.tries = failed.Error, failed.Try
	}
}

func blocks(stream *schemas.Stream, ledger compact.Ledger) bool {
	return stream.MaxRejected.Blocks(ledger.Rejected, ledger.Ambiguous, ledger.Accepted+ledger.Duplicates+ledger.Deleted+ledger.Erased)
}

// overlapping returns the steps of a table, among those assessed so far, that overlap some time.
func (p *Plan) overlapping(table *Table, span schemas.Window) []*Step {
	steps := p.Steps[table]
	steps = steps[sort.Search(len(steps), func(i int) bool { return steps[i].Window.End > span.Start }):]
	return steps[:sort.Search(len(steps), func(i int) bool { return steps[i].Window.Start >= span.End })]
}

// stepAt returns the step whose window holds a Unix second, or nil.
func (p *Plan) stepAt(table *Table, seconds int64) *Step {
	if steps := p.overlapping(table, schemas.Window{Start: seconds, End: seconds + 1}); len(steps) > 0 {
		return steps[0]
	}
	return nil
}

func (p *Plan) findRemovals(candidates []catalog.Slot) {
	byName := map[string]*Table{}
	for _, table := range p.tables {
		byName[table.Name] = table
	}
	for _, slot := range candidates {
		// What a table or a sink that has left the project published stays as it is.
		table := byName[slot.Table]
		if table == nil || !p.prepares(table) || (slot.Place != inStore && slot.Place != inChecks && !slices.Contains(table.places, slot.Place)) {
			continue
		}
		if step := p.stepAt(table, slot.Start); step == nil || !slices.Contains(step.slots(), slot) {
			p.Removals = append(p.Removals, slot)
		}
	}
	slices.SortFunc(p.Removals, func(a, b catalog.Slot) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Start, b.Start), cmp.Compare(a.Place, b.Place))
	})
	p.Removals = slices.Compact(p.Removals)
}
