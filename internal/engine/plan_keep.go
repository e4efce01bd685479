package engine

import (
	"slices"

	"windrow/schemas"
)

// keeps tells which windows the sinks should hold, and a time before which the clock no longer changes that.
func (p *Plan) keeps(table *Table, windows []schemas.Window) (kept func(schemas.Window) bool, from int64) {
	recent, from := p.keepsRecent(table, windows)
	if table.Model == nil || !table.Model.SkipsMissed || table.Grid.Whole() {
		return recent, from
	}
	// It leaves out the windows that closed, and were followed by another that did, before anyone built them.
	r := p.reaches[table]
	lastClosed := table.Grid.Floor(min(r.closedUntil, table.Grid.At(r.span.End-1).End)) - 1
	return func(window schemas.Window) bool {
		_, asked := p.snapshot.Published.Find(table.slot(window.Start, table.places[0]))
		return recent(window) && (asked || window.End > lastClosed)
	}, min(from, lastClosed)
}

// keepsRecent keeps the newest window that the sinks hold until a later one is published, however old it is (invariant 5).
func (p *Plan) keepsRecent(table *Table, windows []schemas.Window) (kept func(schemas.Window) bool, from int64) {
	if table.keep.Count == 0 || len(windows) == 0 {
		return func(schemas.Window) bool { return true }, schemas.NoEnd
	}
	recentFrom := table.keep.Before(windows[len(windows)-1].End, table.Grid.Zone)
	var newest schemas.Window
	from = recentFrom
	for _, window := range slices.Backward(windows) {
		missing := func(place string) bool {
			return p.snapshot.Published.At(table.slot(window.Start, place)).Layout == ""
		}
		if !slices.ContainsFunc(table.places, missing) {
			newest, from = window, min(from, window.Start)
			break
		}
	}
	return func(window schemas.Window) bool { return window.End > recentFrom || window == newest }, from
}
