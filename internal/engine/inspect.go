package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"windrow/sinks"
)

// distrustSinks has them fenced and prepared before the next round.
func (b *builder) distrustSinks() { b.inspectedAt = time.Time{} }

// inspectSinks fences the sinks, types and prepares their tables, and puts in doubt each partition
// that is not what was published (invariant 10).
func (b *builder) inspectSinks(ctx context.Context) error {
	plan, err := b.Recent(ctx)
	if err != nil {
		return err
	}
	// Preparing changes tables, which only the holder of the lease may.
	if err := b.lease.Renew(ctx, b.Now()); err != nil {
		return err
	}
	if b.inspectedAt.IsZero() { // A swap that failed may still be on its way.
		if err := b.lease.Advance(ctx); err != nil {
			return err
		}
	}
	for _, sink := range b.sinks {
		if err := b.fence(ctx, sink); err != nil {
			return err
		}
		held, err := sink.Prepare(ctx, windowsTable(b.project.Zone))
		if err != nil {
			return err
		}
		if held[0] != b.shownWindows.Rows {
			b.shownWindows = sinks.Digest{}
		}
		if err := b.inspectHistory(ctx, plan, sink); err != nil {
			return err
		}
	}
	if err := b.typist.typeTables(ctx, plan); err != nil {
		return err
	}
	if plan.retyped() { // Its archive says nothing of layouts that were not known.
		if plan, err = b.Recent(ctx); err != nil {
			return err
		}
	}
	i := newInspection(b, plan)
	if err := i.noteRestart(ctx); err != nil {
		return err
	}
	for _, table := range b.tables {
		if table.typed != nil && table.readsFaulty() {
			table.typed.fault = errUpstream
		}
		if table.fault() != nil {
			err = b.doubtFaulty(ctx, plan, table)
		} else {
			err = i.prepare(about(ctx, table.About.Name, ""), table)
		}
		if err != nil {
			return err
		}
	}
	if err := errors.Join(i.finish(ctx), b.forgetDropped(ctx, plan)); err != nil {
		return err
	}
	b.inspectedAt = b.Now()
	return nil
}

// doubtFaulty makes sure that a table which cannot be typed has a step to fail, so that its fault is on record.
func (b *builder) doubtFaulty(ctx context.Context, plan *Plan, table *Table) error {
	steps := plan.Steps[table]
	switch {
	case errors.Is(table.fault(), errUpstream) || slices.ContainsFunc(steps, (*Step).due):
		return nil
	case len(steps) == 0:
		b.Log.Warn("the table cannot be made", "table", table.About.Name, "error", table.fault())
		return nil
	}
	return b.lease.Doubt(ctx, Refused, steps[len(steps)-1].slots()...)
}

func (i *inspection) prepare(ctx context.Context, table *Table) error {
	for _, sink := range i.sinksOf(table) {
		held, err := sink.Prepare(ctx, table.Sink)
		if table.typed != nil && sinks.Refused(err) { // Its columns or its order_by are at fault, and no other table is.
			table.typed.fault, table.layout = err, ""
			return i.doubtFaulty(ctx, i.plan, table)
		}
		if err == nil {
			err = i.findDrift(ctx, table, sink, held)
		}
		if sinks.Refused(err) {
			if altered, _ := sink.Server().Disown(ctx, table.Sink); altered {
				return i.prepare(ctx, table)
			}
			return fmt.Errorf("%s: %w", table.Name, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// forgetDropped stops reporting the tables that the project has left behind, once someone has dropped them.
func (b *builder) forgetDropped(ctx context.Context, plan *Plan) error {
	for _, left := range plan.allLeftovers(b.sinkNames()) {
		held, err := b.sinkNamed(left.Sink).Holds(ctx, left.Table)
		if err == nil && left.Sink == sinks.ClickHouseName {
			err = b.dropWorkingTablesOf(ctx, left.Table)
			if table := b.table(left.Table); table != nil && table.isView() {
				held = false // The view takes its place.
			}
		}
		if err == nil && !held {
			err = b.lease.ForgetTable(ctx, left.Table, left.Sink)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) dropWorkingTablesOf(ctx context.Context, table string) error {
	if name := workingName(table); name != "" {
		return errors.Join(b.ClickHouse().DropBeside(ctx, name), b.ClickHouse().DropWorking(ctx, name))
	}
	return b.ClickHouse().DropBeside(ctx, table)
}

// dropReplaced does at once what is otherwise put off for the sake of running queries: an inspection drops
// the tables that were swapped out, and the next fence the local tables behind them.
func (b *builder) dropReplaced(ctx context.Context) error {
	if b.ClickHouse() == nil {
		return nil
	}
	if err := b.inspectSinks(ctx); err != nil {
		return err
	}
	return b.fence(ctx, b.sinkNamed(sinks.ClickHouseName))
}
