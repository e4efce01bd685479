package engine

import (
	"windrow/compact"
	"windrow/schemas"
)

// account tells what has become of some of a stream's staged records (invariant 8).
type account struct {
	compact.Ledger
	held, pending int64
	// untimed holds the windows outside the stream's that have records without a time, by their count.
	untimed map[int64]int64
}

// accountOf is that of the archived windows, and of those that start within a time.
func (p *Plan) accountOf(events *Table, within schemas.Window) account {
	stream, a := events.Stream, p.archive.pastOf(events).account
	a.untimed = map[int64]int64{}
	for cell, shares := range p.snapshot.Raw.All() {
		if cell.Table != stream.Name || !within.Contains(cell.Start) {
			continue
		}
		raw, step := rawOf(shares), p.stepAt(events, cell.Start)
		counted := compact.Ledger{}
		switch {
		case p.obstacles[stream.Name] != nil:
		case step == nil:
			// Only a record that has a time can be out of range, or early.
			counted.Counts = compact.Counts{Staged: raw.Records, Rejected: raw.Untimed, Tombstones: raw.Tombstones, Erased: raw.Erased}
			if timed := raw.Timed(); cell.Start < stream.End && cell.Start > max(p.now.Unix(), stream.Start-1) {
				a.held += timed
			} else {
				counted.OutOfRange = timed
			}
			if raw.Untimed > 0 && cell.Start >= p.horizonOf(events) {
				a.untimed[cell.Start] = raw.Untimed
			}
		case step.expired:
			counted, raw.Records = *step.Ledger, max(raw.Records, step.Ledger.Staged)
		case step.Ledger.Staged <= raw.Records: // Else a file has been replaced by a shorter one.
			counted = *step.Ledger
		}
		a.pending += raw.Records - counted.Staged
		counted.Staged = raw.Records
		a.Add(counted)
	}
	return a
}
