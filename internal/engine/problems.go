package engine

import (
	"errors"
	"fmt"
	"slices"

	"windrow/compact"
	"windrow/internal/catalog"
	"windrow/schemas"
)

// Problem is something wrong with a table, or with one window of it.
type Problem struct {
	Table   string `json:"table"`
	Window  string `json:"window,omitempty"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	switch {
	case p.Table == "":
		return p.Message
	case p.Window == "":
		return p.Table + ": " + p.Message
	}
	return fmt.Sprintf("%s %s: %s", p.Table, p.Window, p.Message)
}

// Problems lists the windows that are blocked, have failed or do not reconcile, without those that only wait for them.
func (p *Plan) Problems() []Problem {
	problems, listed := []Problem{}, map[Problem]bool{}
	for _, table := range p.tables {
		problems = append(problems, p.tableProblems(table)...)
		faulted := false
		for _, step := range p.Steps[table] {
			// The first Fault stands for all, as they have the same cure.
			if problem := step.problem(); problem.Message != "" && !listed[problem] && (step.Fault == nil || !faulted) {
				problems, listed[problem], faulted = append(problems, problem), true, faulted || step.Fault != nil
			}
		}
	}
	// While nothing stands in its way, a table that is being revised is only stale.
	for _, table := range p.tables {
		if len(problems) > 0 && p.snapshot.Unswapped[table.Name] && !table.hidden {
			problems = append(problems, Problem{
				Table:   table.Name,
				Message: "it is being built beside the old table, which readers see, without new rows, until each of that one's windows is built",
			})
		}
	}
	return append(problems, p.mismatchProblems(false)...)
}

// Warnings lists what is published, and worth a look all the same.
func (p *Plan) Warnings() []Problem {
	warnings := []Problem{}
	if trouble := p.snapshot.Facts[catalog.Trouble]; trouble != "" {
		warnings = append(warnings, Problem{Message: "the last run could not go on: " + trouble})
	}
	for _, table := range p.tables {
		if staleness := p.overdue(table); staleness != "" && !table.hidden {
			warnings = append(warnings, Problem{Table: table.Name, Message: staleness})
		}
		if frozen := slices.DeleteFunc(p.notable(table), func(step *Step) bool { return !step.Frozen }); len(frozen) > 0 {
			warnings = append(warnings, Problem{Table: table.Name, Message: fmt.Sprintf("its windows from %s to %s keep their old rows, as what they read is no longer kept",
				frozen[0].Label(), frozen[len(frozen)-1].Label())})
		}
		for _, step := range p.notable(table) {
			if warned := describeViolations(step.Violations, true); warned != "" {
				warnings = append(warnings, step.saying(warned))
			}
		}
	}
	return append(warnings, p.mismatchProblems(true)...)
}

func (s *Step) saying(message string) Problem {
	if s.Table.Grid.Whole() && !s.Table.isStream() {
		return Problem{Table: s.Table.About.Name, Message: message}
	}
	return Problem{s.Table.About.Name, s.Label(), message}
}

// problem has no message unless the step itself is blocked or has failed.
func (s *Step) problem() Problem {
	switch {
	case s.Blocker == nil && s.Failure != "":
		return s.saying("the last attempt failed: " + s.Failure)
	case s.Blocker != s && !s.refused:
		return Problem{}
	case s.Fault != nil:
		return s.saying("blocked: " + s.Fault.Error())
	case s.blockedByRejects() && s.Ledger.Ambiguous > 0:
		// The reject names its setting. A higher max_rejected would only lose the values.
		return s.saying("blocked: " + describeRejects(*s.Ledger))
	case s.blockedByRejects():
		return s.saying("blocked: " + describeRejects(*s.Ledger) + "; see `windrow rejects`, then mend the columns or raise max_rejected")
	}
	return s.saying("blocked by the check " + describeViolations(s.Violations, false))
}

func (s *Step) blockedByRejects() bool {
	return s.Table.isStream() && !s.expired && blocks(s.Table.Stream, *s.Ledger)
}

// tableProblems lists what holds back all of a table.
func (p *Plan) tableProblems(table *Table) []Problem {
	if obstacle := p.obstacles[table.group]; table.Model != nil && obstacle != nil && !errors.Is(obstacle, errUpstream) {
		return []Problem{{Table: table.Name, Message: obstacle.Error()}}
	}
	if table.isStream() {
		return p.sourceProblems(table.Stream)
	}
	return nil
}

func (p *Plan) sourceProblems(stream *schemas.Stream) (problems []Problem) {
	if obstacle := p.obstacles[stream.Name]; obstacle != nil && !errors.Is(obstacle, errMisfiled) {
		problems = append(problems, Problem{Table: stream.Name, Message: obstacle.Error()})
	}
	if slices.Contains(p.snapshot.Erasing, stream.Name) {
		problems = append(problems, Problem{Table: stream.Name, Message: "an erasure is not finished; unless it is still running, run that `windrow erase` again"})
	}
	for _, source := range stream.Sources {
		if problem := latestFeed(p.snapshot.Pulse, stream, source).Problem; problem != "" && !source.Retired {
			problems = append(problems, Problem{Table: stream.Name, Message: "the last reading failed: " + problem})
		}
	}
	return problems
}

// differing returns the reconciliations with mismatches that will be made again.
func (p *Plan) differing() []catalog.Reconciliation {
	return slices.DeleteFunc(slices.Clone(p.snapshot.Differing), func(r catalog.Reconciliation) bool {
		table := tableNamed(p.tables, r.Table)
		if table == nil || table.isView() {
			return true
		}
		settings, step := table.About.Reconcile, p.stepAt(table, r.Start)
		if r.Start == wholeTable {
			return len(settings.Key) == 0 && (!settings.Counts || (r.Duplicates && (!table.isStream() || len(table.Stream.Topics()) == 0)))
		}
		return !settings.Counts || step == nil || step.Window.Start != r.Start || len(step.slots()) == 0
	})
}

func (p *Plan) mismatchProblems(warn bool) (problems []Problem) {
	for _, r := range p.differing() {
		for _, m := range r.Mismatches {
			if m.Warn == warn {
				problems = append(problems, mismatchProblem(tableNamed(p.tables, r.Table), r.Table, m))
			}
		}
	}
	return problems
}

// mismatchProblem takes nil for a table that the project no longer has.
func mismatchProblem(table *Table, name string, m catalog.Mismatch) Problem {
	if table == nil || table.Grid.Whole() || m.Start == wholeTable {
		return Problem{Table: name, Message: m.Message}
	}
	return Problem{name, table.Grid.Label(m.Start), m.Message}
}

const firstRejectAt = "the first at "

func describeRejects(l compact.Ledger) string {
	return fmt.Sprintf("%d of %d records rejected, %s", l.Rejected, l.Rejected+l.Accepted+l.Duplicates+l.Deleted, firstRejectAt+l.FirstReject)
}
