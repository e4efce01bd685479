package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"windrow/schemas"
)

// This file says what a model's refs mean for its windows.

// reachOfModel runs from the first to the last of the windows that it reads, or else to now.
func (p *Plan) reachOfModel(table *Table) reach {
	model := table.Model
	if slices.ContainsFunc(table.uses, p.leavesAlone) {
		p.obstacles[table.group] = errUpstream
	}
	if model.Grid.Whole() {
		return wholeReach
	}
	r, windowed := reach{span: schemas.Window{Start: schemas.NoEnd}, closedUntil: schemas.NoEnd}, false
	for _, ref := range model.Reads {
		if ref.Scope == schemas.AsOfWindow {
			r.closedUntil = min(r.closedUntil, p.reaches[table.reads[ref.Name].uses[0]].closedUntil)
		}
		if ref.Scope != schemas.TheWindow {
			continue
		}
		read := p.reaches[table.reads[ref.Name]]
		if windowed = true; read.span.Start < read.span.End {
			r.span = schemas.Window{Start: min(r.span.Start, model.Grid.Floor(read.span.Start)), End: max(r.span.End, read.span.End)}
		}
		if read.closedUntil != schemas.NoEnd {
			r.closedUntil = min(r.closedUntil, ref.Lookahead.Before(read.closedUntil, model.Grid.Zone))
		}
	}
	if model.Start != schemas.AllTime.Start {
		r.span.Start = model.Start
	}
	if !windowed {
		r.span.End = p.now.Unix() + 1
		p.changesBy(time.Unix(model.Grid.At(p.now.Unix()).End, 0))
	}
	if !windowed || model.ReadsOutside() {
		passed := p.now.Add(-model.Lateness).Unix()
		r.closedUntil = min(r.closedUntil, passed)
		p.changesBy(time.Unix(model.Grid.At(passed).End, 0).Add(model.Lateness))
	}
	r.span.End = min(r.span.End, model.End)
	if r.span.Start >= r.span.End {
		r.span = schemas.Window{}
	}
	if err := model.Grid.CheckCount(r.span, model.Keep); err != nil {
		r.span, p.obstacles[table.group] = schemas.Window{}, err
	}
	return r.endingAt(model.End)
}

// readRefs finds the inputs of a model's step, and returns an error if one is not kept.
func (p *Plan) readRefs(step *Step) (fault error) {
	step.read = map[string][]*Step{}
	for _, ref := range step.rendering.Refs {
		if ref.Outside == "" {
			steps, err := p.stepsOf(ref, step.Table.reads[ref.Name], step.Window)
			fault, step.inputs, step.read[ref.Token()] = cmp.Or(fault, err), append(step.inputs, steps...), steps
		}
	}
	return fault
}

// followRefs is readRefs that also writes all that they add to the step's fingerprint.
func (p *Plan) followRefs(step *Step, hashed *strings.Builder) error {
	table, model := step.Table, step.Table.Model
	if table.isView() {
		return nil
	}
	fault := p.readRefs(step)
	step.unforeseen = !model.Grid.Whole() && !step.foreseen()
	for _, ref := range step.rendering.Refs {
		if steps := step.read[ref.Token()]; ref.Scope == schemas.AsOfWindow {
			fmt.Fprint(hashed, steps[0].definition, p.historyOf(table.reads[ref.Name], step.Window.End))
		} else if table.followsInputs() {
			writeFingerprints(hashed, steps)
		}
	}
	if model.Grid.Whole() {
		step.Closed = model.Schedule == nil && !model.ReadsOutside() && !slices.ContainsFunc(step.inputs, func(input *Step) bool { return !input.Closed })
	}
	// Nothing says when an outside table changes, so an open window reads it in turns, and once more when it closes.
	switch {
	case step.Closed:
	case model.Schedule != nil:
		fmt.Fprint(hashed, p.lastTick(model.Schedule))
	case model.Kind == schemas.AsWindows && model.ReadsOutside():
		fmt.Fprint(hashed, p.lastTick(cron.Every(model.Refresh)))
	case model.ReadsOutside(): // Less often, as it is built whole, and so is all that reads it.
		fmt.Fprint(hashed, p.lastTick(cron.Every(max(model.Refresh, time.Hour))))
	}
	return fault
}

var errUnkept = errors.New("which that table's `keep` leaves out")

// stepsOf returns those of a table's steps that a ref reads, and an error if one is no longer kept.
func (p *Plan) stepsOf(ref schemas.Ref, table *Table, window schemas.Window) ([]*Step, error) {
	steps := p.Steps[table]
	switch covered, past := ref.Covers(window), p.archive.pastOf(table); {
	case table.Grid.Whole():
	case ref.Newest:
		p.read(table, lastSecond(covered))
		steps = p.overlapping(table, covered)
		steps = steps[max(len(steps)-1, 0):]
	case ref.Scope != schemas.AllRows:
		steps = p.read(table, covered)
	case past.whole != nil:
		steps = append([]*Step{past.whole}, steps...)
	}
	// After its last window, a rolling summary's rows would go on leaving it.
	if ref.Newest && ref.Scope == schemas.TheWindow && !table.Summary.Span.Cumulative && len(steps) > 0 && steps[0].Window.End <= window.Start {
		if table.Summary.Span.Rolling.Before(window.End, table.Grid.Zone) >= steps[0].Window.End {
			return nil, nil
		}
		return steps, fmt.Errorf("it reads %s, whose windows end with %s; give its stream an `end`, or this model one", table.Name, steps[0].Label())
	}
	at := slices.IndexFunc(steps, func(step *Step) bool { return !step.kept })
	switch {
	case at < 0:
		return steps, nil
	case ref.Scope == schemas.AllRows:
		return slices.DeleteFunc(slices.Clone(steps), func(step *Step) bool { return !step.kept }), nil
	case table.keep.Count == 0:
		return steps, fmt.Errorf("it reads %s %s, which was skipped; `windrow rebuild %[1]s` builds that, or give this model catchup=false too", table.Name, steps[at].Label())
	}
	return steps, fmt.Errorf("it reads %s %s, %w; give this model a `keep` or a later `start`, or keep more of that table", table.Name, steps[at].Label(), errUnkept)
}

// historyOf hashes what a snapshot was made of before some time. Later observations leave it as it is.
func (p *Plan) historyOf(snapshot *Table, end int64) string {
	stream := snapshot.observations()
	past := p.archive.pastOf(stream)
	if past != noPast && end <= past.span.Start {
		return ""
	}
	if p.read(stream, lastSecond(schemas.Window{End: end})); p.histories[stream] == nil {
		history := []string{past.history}
		for i, step := range p.Steps[stream] {
			history = append(history, hashOf(history[i]+step.Fingerprint))
		}
		p.histories[stream] = history
	}
	return p.histories[stream][len(p.overlapping(stream, schemas.Window{Start: schemas.AllTime.Start, End: end}))]
}

// lastTick returns the latest time, up to now, that a schedule names.
func (p *Plan) lastTick(schedule cron.Schedule) int64 {
	if every, regular := schedule.(cron.ConstantDelaySchedule); regular {
		tick := p.now.Truncate(every.Delay)
		p.changesBy(tick.Add(every.Delay))
		return tick.Unix()
	}
	p.changesBy(schedule.Next(p.now))
	const leapYears = 9 * 366 * 24 * time.Hour
	var last time.Time
	for back := time.Minute; last.IsZero() && back < leapYears; back *= 2 {
		for tick := schedule.Next(p.now.Add(-back)); !tick.IsZero() && !tick.After(p.now); tick = schedule.Next(tick) {
			last = tick
		}
	}
	return last.Unix()
}

func (p *Plan) changesBy(at time.Time) {
	if !at.IsZero() && (p.changesAt.IsZero() || at.Before(p.changesAt)) {
		p.changesAt = at
	}
}
