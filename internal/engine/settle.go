package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"windrow/internal/catalog"
	"windrow/sinks"
)

// settle does what follows from a round as a whole: removals, views, layouts and _windrow_windows.
func (b *builder) settle(ctx context.Context, plan *Plan) error {
	if err := b.lease.Renew(ctx, b.Now()); err != nil {
		return err
	}
	for _, table := range b.tables {
		if err := b.settleTable(about(ctx, table.About.Name, ""), plan, table); err != nil {
			return err
		}
	}
	// Only now does no view point at what is to go.
	for _, slot := range plan.Removals {
		if err := b.remove(about(ctx, slot.Table, b.label(slot.Cell)), slot, plan.snapshot.Published.At(slot)); err != nil {
			return err
		}
	}
	return errors.Join(b.showWindows(ctx, plan), b.showHistory(ctx, plan))
}

func (b *builder) settleTable(ctx context.Context, plan *Plan, table *Table) error {
	if !plan.prepares(table) {
		return nil
	}
	if table.isView() {
		return b.settleView(ctx, plan, table)
	}
	unswapped := false
	for _, sink := range b.sinksOf(table) {
		shown, err := sink.Settle(ctx, table.Sink, plan.outline(table, sink.Name()))
		if err != nil {
			return err
		}
		unswapped = unswapped || !shown
	}
	return b.setUnswapped(ctx, plan, table, unswapped)
}

// settleView leaves a view as it is until readers see the tables that it is now written for.
func (b *builder) settleView(ctx context.Context, plan *Plan, view *Table) error {
	waits := slices.ContainsFunc(view.uses, func(used *Table) bool {
		unbuilt := len(plan.Steps[used]) > 0 && !used.isView() && !plan.everPublished(used)
		return unbuilt || plan.snapshot.Unswapped[used.Name]
	})
	if step := plan.Steps[view][0]; !waits && step.Fault == nil {
		if err := b.ClickHouse().PutView(ctx, view.Sink, viewQuery(step, b.ClickHouse())); sinks.Refused(err) {
			return b.recordFailure(ctx, step, err)
		} else if err != nil {
			return fmt.Errorf("making the view %s: %w", view.Name, err)
		}
	}
	return b.setUnswapped(ctx, plan, view, waits)
}

// recordFailure makes a step due, with the fault that was met outside any attempt at it.
func (b *builder) recordFailure(ctx context.Context, step *Step, fault error) error {
	attempt, err := b.lease.Begin(ctx, step.cell(), Refused, step.definition, b.Now())
	if err != nil {
		return err
	}
	attempt.Finished, attempt.Error = b.Now(), b.project.Conceal(fault.Error())
	return errors.Join(b.lease.Finish(ctx, attempt, nil), b.lease.Doubt(ctx, Refused, step.slots()...))
}

func (p *Plan) outline(table *Table, place string) sinks.Outline {
	var outline sinks.Outline
	if archived := p.archive.pastOf(table).shown; len(archived) > 0 {
		outline.Newest, outline.HasNewest = archived[len(archived)-1].Start, true
	}
	for _, step := range p.Steps[table] {
		if !step.kept {
			continue
		}
		outline.Unfinished = outline.Unfinished || (step.holdsBackSwap() && slices.Contains(step.Places, place))
		if table.fits(p.snapshot.Published.At(step.slot(place))) {
			outline.Newest, outline.HasNewest = step.Window.Start, true
		} else {
			outline.Unbuilt = append(outline.Unbuilt, step.Window)
		}
	}
	return outline
}

func (b *builder) remove(ctx context.Context, slot catalog.Slot, published catalog.Publication) error {
	if sink := b.sinkNamed(slot.Place); sink != nil {
		table := b.table(slot.Table)
		shadow, err := sink.Vacate(ctx, table.Sink, slot.Start)
		if err != nil {
			return err
		}
		defer b.discard(ctx, shadow)
		if err := b.lease.Drifted(ctx, Interrupted, slot); err != nil {
			return err
		}
		if err := shadow.Publish(ctx); err != nil {
			return err
		}
		b.Log.Debug("removed", "sink", slot.Place, "table", slot.Table, "window", time.Unix(slot.Start, 0).In(table.Grid.Zone))
	}
	if err := b.lease.Forget(ctx, slot); err != nil {
		return err
	}
	b.deleteState(published.Object)
	return nil
}
