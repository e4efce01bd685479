package engine

import (
	"context"
	"slices"
	"time"

	"windrow/internal/catalog"
	"windrow/internal/clock"
)

// answerRequests builds all that is due, without pacing, and retries a few times what fails.
func (b *builder) answerRequests(ctx context.Context) error {
	requests, err := b.catalog.Requests(ctx)
	if err != nil || len(requests) == 0 {
		return err
	}
	for _, request := range requests {
		if err := b.take(ctx, request); err != nil {
			return err
		}
	}
	patient := true
	for _, request := range requests {
		patient = patient && request.Patient
	}
	b.collecting = slices.ContainsFunc(requests, func(r catalog.Request) bool { return r.Collect })
	defer func() { b.collecting = false }()
	if err = b.recheckOutside(ctx); err == nil {
		err = b.buildAll(ctx, patient)
	}
	purge := slices.ContainsFunc(requests, func(r catalog.Request) bool { return r.Purge })
	if err == nil && purge {
		err = b.dropReplaced(ctx)
	}
	if err == nil && b.collecting {
		err = b.collect(ctx, purge)
	}
	failure := ""
	if err != nil {
		failure = err.Error()
	}
	return b.lease.Done(ctx, requests[len(requests)-1].ID, failure)
}

// buildAll tries each window as often as its table allows.
func (b *builder) buildAll(ctx context.Context, patient bool) error {
	b.distrustSinks()
	tries, troubles, rechecked := map[catalog.Cell]int{}, 0, false
	spent := func(step *Step) bool {
		return tries[step.cell()] > step.Table.About.Retries || (patient && step.Failure != "" && tries[step.cell()] == 0)
	}
	for {
		b.pace.failed, b.pace.unsettled = nil, false
		_, err := b.buildRound(ctx, func(plan *Plan) []*Step { return withoutDependents(plan.Due, spent) })
		pause := time.Duration(-1)
		if b.pace.unsettled && !rechecked {
			pause, rechecked = 0, true
		}
		for _, step := range b.pace.failed {
			if tries[step.cell()]++; !spent(step) {
				pause = max(pause, b.pace.retryDelay(step.Table, tries[step.cell()]))
			}
		}
		if err != nil {
			troubles++
			pause = max(pause, clock.Backoff(b.RetryDelay, troubles))
		}
		if pause < 0 || lostLease(err) || troubles == triesBeforeTrouble || !clock.Pause(ctx, pause) {
			return err
		}
	}
}

// recheckOutside has the checks that fail on an outside table run again, as it may have been mended.
func (b *builder) recheckOutside(ctx context.Context) error {
	if len(b.project.Outside) == 0 {
		return nil
	}
	plan, err := b.Recent(ctx)
	if err != nil {
		return err
	}
	var slots []catalog.Slot
	for _, steps := range plan.Steps {
		for _, step := range steps {
			if len(step.Violations) > 0 && step.checkTick != 0 {
				slots = append(slots, step.slot(inChecks))
			}
		}
	}
	return b.lease.Doubt(ctx, Unchecked, slots...)
}

func (b *builder) take(ctx context.Context, request catalog.Request) error {
	if request.Taken || len(request.Tables) == 0 {
		return nil
	}
	plan, err := b.Plan(ctx)
	if err != nil {
		return err
	}
	why, slots := Requested, map[string][]catalog.Slot{}
	if request.Atomic {
		why = RequestedAtomic
	}
	for _, step := range plan.selected(request.Selection) {
		if step.revising() { // It must not lose what keeps it from being shown beside old windows.
			slots[RequestedAtomic] = append(slots[RequestedAtomic], step.slots()...)
		} else {
			slots[why] = append(slots[why], step.slots()...)
		}
	}
	return b.lease.Take(ctx, request.ID, slots)
}
