package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"windrow/internal/clock"
	"windrow/schemas"
)

// Wait returns once the window of a table that holds a Unix second is closed, or with provisional just published, and up to date.
// It fails as soon as that takes someone's help, and else with how things stand when ctx ends. It builds nothing.
func (e *Engine) Wait(ctx context.Context, name string, moment *int64, provisional bool) error {
	table := e.table(name)
	if table == nil || table.hidden {
		return schemas.Unknown("table", name, namesOf(e.declared()))
	}
	if moment == nil && !table.Grid.Whole() {
		return &schemas.Error{Message: "say which window of " + name + " to wait for, as in --window 2026-06-02"}
	}
	at := *cmp.Or(moment, new(int64))
	if bounds := table.bounds(); !table.Grid.Whole() && !table.Grid.At(at).Overlaps(bounds) {
		return &schemas.Error{Message: fmt.Sprintf("%s has no window %s, which lies outside its start and end", name, table.Grid.Label(table.Grid.Floor(at)))}
	}
	e, standing := e.withoutArchive(), "not built yet"
	for {
		plan, err := e.Current(ctx)
		if err == nil {
			standing, err = plan.standing(table, table.Grid.Floor(at), provisional)
		}
		if (standing == "" || err != nil) && ctx.Err() == nil {
			return err
		}
		if !clock.Pause(ctx, 2*pulseEvery) {
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return fmt.Errorf("%s %s is still %s", name, table.Grid.Label(table.Grid.Floor(at)), standing)
			}
			return ctx.Err()
		}
	}
}

// bounds is the time that the table may have windows for, as far as its definition says.
func (t *Table) bounds() schemas.Window {
	switch {
	case t.Model != nil:
		return schemas.Window{Start: t.Model.FirstStart(), End: t.Model.End}
	case t.Stream != nil:
		return schemas.Window{Start: t.Stream.Start, End: t.Stream.End}
	}
	return schemas.AllTime
}

// standing says what a window is, unless it is ready. The error is what keeps it from becoming so.
func (p *Plan) standing(table *Table, start int64, provisional bool) (string, error) {
	step := p.stepAt(table, start)
	if step == nil {
		return "not built yet", nil
	}
	if !step.kept {
		return "", fmt.Errorf("%s %s is not kept", table.Name, step.Label())
	}
	seen := map[*Step]bool{}
	for queue := []*Step{step}; len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !seen[next] && (next.due() || next.Blocker != nil) {
			if problem := next.problem(); problem.Message != "" && (next.Blocker == next || next.exhausted()) {
				return "", errors.New(problem.String())
			}
			seen[next], queue = true, append(queue, next.inputs...)
		}
	}
	for _, problem := range p.mismatchProblems(false) {
		if problem.Table == table.Name && (problem.Window == step.Label() || table.Grid.Whole()) && !step.due() {
			return "", errors.New(problem.String())
		}
	}
	ready := []State{Closed, Frozen}
	if provisional || table.Grid.Whole() {
		ready = append(ready, Provisional)
	}
	if state := p.State(step); !slices.Contains(ready, state) {
		return string(state), nil
	}
	return "", nil
}
