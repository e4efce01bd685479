package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/robfig/cron/v3"

	"windrow/schemas"
)

// This file says when a window's checks are to be run, and what their last run means for it.

// inChecks is the place of what a window's checks found.
const inChecks = "checks"

// guard is a check, with its query as a table that is never built.
type guard struct {
	*schemas.Check
	query *Table
}

func guardsOf(checks []*schemas.Check, tables []*Table) (guards []guard) {
	for _, check := range checks {
		g := guard{Check: check}
		if check.Query != nil {
			g.query = modelTable(check.Query, tables)
		}
		guards = append(guards, g)
	}
	return guards
}

// Violation is a check that a window did not pass.
type Violation struct {
	Check string `json:"check"`
	// Of names the view or outside table that was checked, unless it was the table itself.
	Of      string `json:"of,omitempty"`
	Warn    bool   `json:"warn"`
	Message string `json:"message"`
	// Rows counts those that fail, and Sample has the first few in JSON, which may be cut short.
	Rows   int64    `json:"rows"`
	Sample []string `json:"sample"`
}

func (v Violation) String() string {
	return fmt.Sprintf("%s: %s", strings.TrimSuffix(v.Check+" on "+v.Of, " on "), v.Message)
}

func failingRows(count int64) string { return english.Plural(int(count), "row fails", "rows fail") }

// describeViolations spells those that warn, or else those that block. It is empty for none.
func describeViolations(violations []Violation, warn bool) string {
	var texts []string
	for _, v := range violations {
		if v.Warn == warn {
			texts = append(texts, v.String())
		}
	}
	return strings.Join(texts, "; ")
}

// checkRecord is what the catalog holds of a run of a window's checks.
type checkRecord struct {
	// Context hashes what else they read. Those that failed are run again when that changes.
	Context    string      `json:"context"`
	Violations []Violation `json:"violations,omitempty"`
}

func (s *Step) guarded() bool {
	if s.Table.isStream() {
		return len(s.Table.guards) > 0 && (!s.expired || s.frozenRows)
	}
	return len(s.Table.guards) > 0 && s.kept
}

// complete reports whether a window has all its rows, so that it can have too few.
func (s *Step) complete() bool { return s.Closed || s.Table.Grid.Whole() }

// assessChecks makes a step due that has yet to pass its checks, and blocks one that has failed them.
func (p *Plan) assessChecks(step *Step) {
	table := step.Table
	if !step.guarded() || step.Fault != nil {
		return
	}
	counts := slices.ContainsFunc(table.guards, func(g guard) bool { return g.Count != nil })
	step.checked = hashOf(fmt.Sprint(step.Fingerprint, table.guarding, counts && step.complete()))
	recorded, record := p.snapshot.Published.At(step.slot(inChecks)), checkRecord{}
	_ = json.Unmarshal([]byte(recorded.Ledger), &record) // Before the first run there is none.
	step.Violations = record.Violations
	current := recorded.Fingerprint == step.checked
	if current && !step.due() && len(step.Violations) == 0 && !table.isView() {
		return
	}
	p.findCheckInputs(step)
	step.refused = current && describeViolations(step.Violations, false) != ""
	switch sameContext := record.Context == step.checkContext(func(other *Step) bool { return !other.due() }); {
	case !current:
		step.Reason = cmp.Or(step.Reason, recorded.Doubt, Unchecked)
	case !sameContext && (len(step.Violations) > 0 || table.isView()):
		step.Reason = cmp.Or(step.Reason, ChangedInput)
	case step.refused:
		step.Blocker = step
	}
}

// findCheckInputs has the step wait for what its checks read, so that they do not fail for want of it.
func (p *Plan) findCheckInputs(step *Step) {
	for _, g := range step.Table.guards {
		if g.query == nil {
			step.after = append(step.after, p.history(step, g.Count)...)
			continue
		}
		bound, err := p.bind(g, step.Window)
		if err != nil {
			continue // Running it tells of that.
		}
		step.checkedWith += bound.definition + p.laterWindowsRead(step, bound)
		if step.after = append(step.after, bound.inputs...); g.Query.ReadsOutside() {
			step.checkTick = p.lastTick(cron.Every(g.Query.Refresh))
		}
	}
	if step.Table.isView() {
		step.Closed = !slices.ContainsFunc(step.after, func(other *Step) bool { return !other.Closed })
	}
}

// laterWindowsRead sums up what is published of the later windows of its own table that a check reads.
func (p *Plan) laterWindowsRead(step, bound *Step) (fingerprints string) {
	table := step.Table
	for _, ref := range bound.rendering.Refs {
		if ref.Name != table.Name || ref.Newest || table.Grid.Whole() || len(table.places) == 0 {
			continue
		}
		for _, window := range table.Grid.Windows(schemas.Window{Start: step.Window.End, End: min(ref.Covers(step.Window).End, p.reaches[table].span.End)}) {
			fingerprints = hashOf(fingerprints + p.snapshot.Published.At(table.slot(window.Start, table.places[0])).Fingerprint)
		}
	}
	return fingerprints
}

func (s *Step) checkContext(upToDate func(*Step) bool) string {
	var hashed strings.Builder
	fmt.Fprint(&hashed, s.checkTick, s.checkedWith)
	for _, other := range s.after {
		if upToDate(other) {
			hashed.WriteString(other.Fingerprint)
		}
	}
	return hashOf(hashed.String())
}

// bind returns a step that stands for a check's query at a window.
func (p *Plan) bind(g guard, window schemas.Window) (*Step, error) {
	bound := &Step{Table: g.query, Window: window}
	if err := g.query.define(bound, p.now); err != nil {
		return nil, err
	}
	_ = p.readRefs(bound) // A check takes whatever is kept.
	return bound, nil
}

// history returns the windows that a step's volume is compared with.
func (p *Plan) history(step *Step, count *schemas.Count) []*Step {
	if count.Change == 0 || !step.Closed || step.Table.Grid.Whole() {
		return nil
	}
	return p.read(step.Table, step.Table.comparedWith(step.Window, count))
}

// WindowViolation is a Violation with its place.
type WindowViolation struct {
	Table  string `json:"table"`
	Window string `json:"window"`
	Violation
}

// Violations lists those of every window.
func (p *Plan) Violations() []WindowViolation {
	all := []WindowViolation{}
	for _, table := range p.tables {
		for _, step := range p.notable(table) {
			for _, v := range step.Violations {
				all = append(all, WindowViolation{table.Name, step.Label(), v})
			}
		}
	}
	return all
}
