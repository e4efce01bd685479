package engine

import (
	"time"

	"windrow/compact"
	"windrow/schemas"
)

// reportLedger tells of rejects and conflicts that the window did not have before.
func (r *round) reportLedger(step *Step, ledger compact.Ledger) {
	about := r.Log.With("stream", step.Table.Name, "window", step.Label())
	switch {
	case blocks(step.Table.Stream, ledger):
		about.Error("window blocked by rejects", "rejected", ledger.Rejected, "accepted", ledger.Accepted, "first", ledger.FirstReject)
	case ledger.Rejected > step.Ledger.Rejected:
		about.Warn("records rejected", "rejected", ledger.Rejected, "first", ledger.FirstReject)
	}
	if ledger.Conflicts > step.Ledger.Conflicts {
		about.Warn("duplicates differ in content, and the first was kept; set `version` if they are corrections", "conflicts", ledger.Conflicts)
	}
}

// report logs one line for each table that the round built windows of.
func (r *round) report(steps []*Step) {
	for _, table := range r.tables {
		var built []*Step
		var rows int64
		var took time.Duration
		for _, step := range steps {
			if o := r.outcomes[step]; step.Table == table && o.built() && len(step.Places) > 0 {
				built, rows, took = append(built, step), rows+o.attempt.Rows, took+o.busy
			}
		}
		if len(built) > 0 && len(table.places) > 0 && !table.hidden {
			r.Log.Info("published", "table", table.Name, "windows", len(built), "from", built[0].Label(), "to", built[len(built)-1].Label(),
				"rows", rows, "took", took.Round(time.Millisecond))
		}
	}
}

// outsiders counts a stream's records that lie in no window, as they were when last logged.
type outsiders struct {
	counts [3]int64
	at     time.Time
}

// reportOutsiders tells, at most once a minute, of records that no build will.
func (b *builder) reportOutsiders(plan *Plan) {
	for _, stream := range b.project.Streams {
		s, last := plan.accountOf(b.table(stream.Name), schemas.AllTime), b.outsiders[stream]
		counts := [3]int64{0, s.OutOfRange, s.held}
		for _, untimed := range s.untimed {
			counts[0] += untimed
		}
		if counts == last.counts || counts == [3]int64{} || plan.now.Sub(last.at) < time.Minute {
			continue
		}
		b.outsiders[stream] = outsiders{counts, plan.now}
		b.Log.Warn("records are left out by their time", "stream", stream.Name, "without_a_time", counts[0], "out_of_range", s.OutOfRange, "held", s.held)
	}
}
