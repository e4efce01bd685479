package engine

import (
	"context"
	"slices"
	"time"
)

// interludeEvery is how often, at most, a long round looks for live work.
const interludeEvery = time.Second

// interlude refreshes the live windows from a newer plan while a round goes on, so that a backfill never
// starves them. It leaves alone all that the round has yet to build, and returns when to call it again.
func (r *round) interlude(ctx context.Context, workers int) time.Duration {
	began := time.Now()
	pulse, err := r.catalog.Pulse(ctx)
	finished := r.newlyFinished()
	if err != nil || (!r.mayHaveWork(pulse, r.seen) && !finished) {
		return interludeEvery
	}
	plan, err := r.Recent(ctx)
	if err != nil || plan.checkHistory(r.project.Streams) != nil {
		return interludeEvery
	}
	r.seen = r.outlookKey(pulse)
	rest := max(interludeEvery, 4*time.Since(began))
	live, leaping := *plan, plan.awaitedByLeaps()
	live.Due = withoutDependents(plan.Due, func(step *Step) bool {
		return r.unfinished[step.cell()] != nil || step.untyped() || step.Table.fault() != nil || (!plan.live(step) && (!leaping[step] || step.holdsBackSwap()))
	})
	steps := r.pace.choose(&live)
	if len(steps) > 0 {
		inner := r.newRound(plan)
		inner.outer = r
		if inner.run(ctx, steps, workers); inner.failed() {
			r.distrustSinks()
		}
		plan, err = r.Recent(ctx)
	}
	if err == nil && (finished || len(steps) > 0) {
		err = r.showLive(ctx, plan, steps)
	}
	if err != nil && ctx.Err() == nil {
		r.Log.Warn("live windows could not be shown until the round is over", "error", err)
	}
	return rest
}

// inUse holds the tables that the round has yet to write or to read.
func (r *round) inUse() map[*Table]bool {
	used := map[*Table]bool{}
	for _, step := range r.unfinished {
		used[step.Table] = true
		for _, input := range step.awaited() {
			used[input.Table] = true
		}
	}
	return used
}

// newlyFinished reports whether the round is done with more tables than at the last interlude.
func (r *round) newlyFinished() bool {
	before := r.tablesInUse
	r.tablesInUse = len(r.inUse())
	return r.tablesInUse < before
}

// live reports whether a step only brings a window up to date that is open, or was when last built.
func (p *Plan) live(step *Step) bool {
	slot := step.slots()[0]
	return !step.holdsBackSwap() && (!step.Closed || !p.snapshot.Published.At(slot).Closed)
}

// withoutDependents leaves out some steps, and all that waits for those. A check does not wait for what has failed.
func withoutDependents(steps []*Step, leave func(*Step) bool) []*Step {
	left, failing := map[*Step]bool{}, map[*Step]bool{}
	return slices.DeleteFunc(slices.Clone(steps), func(step *Step) bool {
		failing[step] = step.Failure != "" || slices.ContainsFunc(step.inputs, func(input *Step) bool { return failing[input] })
		left[step] = leave(step) || slices.ContainsFunc(step.inputs, func(input *Step) bool { return left[input] }) ||
			slices.ContainsFunc(step.after, func(other *Step) bool { return left[other] && !failing[other] })
		return left[step]
	})
}

// showLive settles the tables that the round is done with, and moves the views of those that an interlude has built.
func (r *round) showLive(ctx context.Context, plan *Plan, steps []*Step) error {
	if err := r.lease.Renew(ctx, r.Now()); err != nil {
		return err
	}
	inUse := r.inUse()
	for _, table := range r.tables {
		ctx := about(ctx, table.About.Name, "")
		if !inUse[table] && !slices.ContainsFunc(table.uses, func(used *Table) bool { return table.isView() && inUse[used] }) {
			if err := r.settleTable(ctx, plan, table); err != nil {
				return err
			}
			continue
		}
		for _, sink := range r.sinksOf(table) {
			outline := plan.outline(table, sink.Name())
			if outline.Unfinished = true; slices.ContainsFunc(steps, func(step *Step) bool { return step.Table == table }) {
				if _, err := sink.Settle(ctx, table.Sink, outline); err != nil {
					return err
				}
			}
		}
	}
	return r.showWindows(ctx, plan)
}
