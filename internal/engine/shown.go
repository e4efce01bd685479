package engine

import (
	"iter"
	"slices"
	"time"

	"windrow/internal/catalog"
	"windrow/schemas"
)

// This file tells what readers see of a table's windows, whether those have a step or are archived.

// shown returns what readers of a step's window see, as last published.
func (p *Plan) shown(step *Step) catalog.Publication {
	place := inStore
	if len(step.Table.places) > 0 && (step.kept || !step.Table.stored) {
		place = step.Table.places[0]
	}
	return p.snapshot.Published.At(step.slot(place))
}

// shownWindow is a kept window in few bytes, which are all that the archive has of it.
type shownWindow struct {
	schemas.Window
	rows, rejects int64
	checksum      uint64
	// at is in Unix milliseconds, and zero if it has not been published.
	at int64
	// certain says that each sink is known to have been given those rows.
	certain, frozen bool
}

// shownWindow takes the first table of the step's group, as no other than a stream's has a ledger.
func (p *Plan) shownWindow(step *Step, events *Table) shownWindow {
	shown := p.shown(step)
	w := shownWindow{Window: step.Window, rows: shown.Rows, checksum: shown.Checksum, frozen: step.Frozen || step.expired}
	if !shown.At.IsZero() {
		w.at = shown.At.UnixMilli()
	}
	for _, window := range p.overlapping(events, step.Window) {
		w.rejects += window.Ledger.Rejected
	}
	w.certain = !slices.ContainsFunc(step.Table.places, func(place string) bool {
		published := p.snapshot.Published.At(step.slot(place))
		return published.Fingerprint == "" || published.Rows != shown.Rows
	})
	return w
}

// shownWindows yields each that a table keeps, in order, with its state.
func (p *Plan) shownWindows(table *Table) iter.Seq2[shownWindow, State] {
	return func(yield func(shownWindow, State) bool) {
		for _, w := range p.archive.pastOf(table).shown {
			if !yield(w, p.State(&Step{Table: table, Closed: true, Frozen: w.frozen})) {
				return
			}
		}
		events := tableNamed(p.tables, table.group)
		for _, step := range p.Steps[table] {
			if step.kept && !yield(p.shownWindow(step, events), p.State(step)) {
				return
			}
		}
	}
}

// lastPublished is when the last of some of a table's steps, or of its archived windows, was. It is zero for never.
func (p *Plan) lastPublished(table *Table, steps []*Step) time.Time {
	last := p.archive.pastOf(table).publishedAt
	for _, step := range steps {
		if at := p.shown(step).At; at.After(last) {
			last = at
		}
	}
	return last
}

func (p *Plan) everPublished(table *Table) bool {
	return !p.lastPublished(table, p.Steps[table]).IsZero()
}
