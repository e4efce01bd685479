package engine

import (
	"cmp"
	"maps"
	"slices"

	"windrow/schemas"
)

// Concern is one of a Status's problems or warnings, with what to do about it.
type Concern struct {
	Problem
	Warn  bool   `json:"warn"`
	Owner string `json:"owner"`
	// HoldsBack counts the other windows that wait for it, and Next is the command that its alert names.
	HoldsBack int    `json:"holds_back"`
	Next      string `json:"next"`
}

// findConcerns adds lag, and the staleness that only ClickHouse can tell, which a builder has raised.
func (v *View) findConcerns() {
	warnings, next := slices.Clone(v.Status.Warnings), map[Concern]string{}
	all := v.plan.incidents()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		alert := all[name]
		grave := slices.Contains([]schemas.AlertKind{schemas.AlertBlocked, schemas.AlertFailed, schemas.AlertMismatch}, alert.Kind)
		key := Concern{Table: alert.Table, Window: alert.Window, Warn: !grave}
		next[key] = alert.Next
		if alert.Kind == schemas.AlertLag {
			warnings = append(warnings, Problem{Table: alert.Table, Message: alert.Cause})
		}
	}
	warnings = append(warnings, v.staleness...)
	heldBack := v.heldBack()
	v.Concerns = []Concern{}
	for i, problem := range slices.Concat(v.Status.Problems, warnings) {
		c := Concern{Table: problem.Table, Window: problem.Window, Warn: i >= len(v.Status.Problems)}
		c.Next = cmp.Or(next[c], "windrow status") + " --target " + v.Status.Target
		if !c.Warn {
			c.HoldsBack = heldBack[c.Problem]
		}
		if table := v.Table(c.Table); table != nil {
			c.Owner = table.Owner
		}
		c.Message = problem.Message
		v.Concerns = append(v.Concerns, c)
	}
}

// heldBack counts the waiting windows by the place of their blocker.
func (v *View) heldBack() map[Problem]int {
	waiting := map[*Step]int{}
	for _, table := range v.Tables {
		for _, step := range v.plan.Steps[table.table] {
			if step.Blocker != nil && step.Blocker != step && step.kept {
				waiting[step.Blocker]++
			}
		}
	}
	byPlace := map[Problem]int{}
	for blocker, count := range waiting {
		byPlace[blocker.saying("")] += count
	}
	return byPlace
}
