package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"windrow/internal/catalog"
	"windrow/internal/clock"
	"windrow/schemas"
	"windrow/sinks"
)

const (
	pulseEvery = 250 * time.Millisecond
	// After idleAfter without news, the pulse is taken less often.
	idleAfter, idlePulseEvery = 10 * time.Second, time.Second
	// inspectEvery is how often the sinks' row counts are compared with the catalog's.
	inspectEvery = time.Minute
	// triesBeforeTrouble is how often in a row the builder may fail as a whole before that is an alert, or ends a request.
	triesBeforeTrouble = 3
	settleGrace        = 5 * time.Second
)

// builder is the engine while it holds the lease.
type builder struct {
	*Engine
	lease *catalog.Lease
	// stop ends the builder's context with a cause.
	stop   context.CancelCauseFunc
	pace   *pace
	typist *typist
	// inspectedAt is zero when the sinks must be fenced and prepared before the next round.
	inspectedAt time.Time
	// shownWindows sums up what _windrow_windows holds.
	shownWindows sinks.Digest
	// collecting says that a request is about to have garbage collected, and to tell what that came to.
	collecting bool
	// vouched holds the version in which each partition was last found right.
	vouched   map[catalog.Slot]version
	outsiders map[*schemas.Stream]outsiders
}

func lostLease(err error) bool {
	return errors.Is(err, catalog.ErrFenced) || errors.Is(err, catalog.ErrSuperseded)
}

// withLease runs work as the one builder, and reports false at once if another process is that.
func (e *Engine) withLease(ctx context.Context, work func(context.Context, *builder) error) (bool, error) {
	lease, err := e.catalog.Acquire(ctx, e.definition, e.Now())
	if lease == nil {
		return false, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	renewed := make(chan struct{})
	go func() {
		defer close(renewed)
		for clock.Pause(ctx, catalog.LeaseTerm/4) {
			if err := lease.Renew(ctx, e.Now()); lostLease(err) {
				stop(err)
			}
		}
	}()
	err = work(ctx, &builder{
		Engine: e.withOwnTables(), lease: lease, stop: stop, pace: newPace(e.RetryDelay), typist: e.newTypist(),
		vouched: map[catalog.Slot]version{}, outsiders: map[*schemas.Stream]outsiders{},
	})
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	stop(nil)
	<-renewed
	if errors.Is(err, catalog.ErrFenced) {
		// No fence stops a statement without a shadow, such as a view's. A request has the successor look at everything again.
		_, unasked := e.catalog.Ask(context.WithoutCancel(ctx), catalog.Selection{Patient: true})
		err = errors.Join(err, unasked)
	}
	return true, errors.Join(err, lease.Release(ctx))
}

// serve builds whatever becomes due, until ctx ends or the lease is lost.
func (b *builder) serve(ctx context.Context) error {
	seen, seenAt, failures := "", time.Now(), 0
	for wait := time.Duration(0); clock.Pause(ctx, wait); {
		news, err := b.tick(ctx, seen)
		if news != seen || news == "" {
			seen, seenAt = news, time.Now()
		}
		switch {
		case lostLease(err):
			return err
		case err != nil && ctx.Err() == nil:
			failures++
			seen, wait = "", min(clock.Backoff(b.RetryDelay, failures), 30*time.Second)
			b.Log.Warn("cannot build; staging goes on", "error", err, "retry_in", wait)
			if failures >= triesBeforeTrouble {
				_ = b.noteTrouble(ctx, err) // If the catalog is the trouble, the log has it.
			}
		case time.Since(seenAt) > idleAfter:
			failures, wait = 0, idlePulseEvery
		default:
			failures, wait = 0, pulseEvery
		}
		b.lease.Offer(failures >= triesBeforeTrouble) // A standby may reach what this machine cannot.
	}
	return nil
}

// tick plans and builds, unless all that a plan depends on is as it was last seen.
func (b *builder) tick(ctx context.Context, seen string) (string, error) {
	pulse, err := b.catalog.Pulse(ctx)
	switch {
	case err != nil:
		return "", err
	case pulse.Definition != b.definition:
		return "", catalog.ErrSuperseded
	case pulse.Requested:
		return "", b.answerRequests(ctx)
	}
	if !b.mayHaveWork(pulse, seen) && b.Now().Sub(b.inspectedAt) < inspectEvery {
		return seen, b.endTrouble(ctx, pulse)
	}
	seen = b.outlookKey(pulse)
	failed, err := b.buildRound(ctx, b.pace.choose)
	if failed {
		seen = "" // The next tick finds out when to retry.
	}
	if err != nil {
		return seen, err
	}
	return seen, b.endTrouble(ctx, pulse)
}

// endTrouble is for a builder that works, whichever process had the trouble.
func (b *builder) endTrouble(ctx context.Context, pulse catalog.Pulse) error {
	if pulse.Facts[catalog.Trouble] == "" {
		return nil
	}
	return b.noteTrouble(ctx, nil)
}

// outlookKey is a planKey without what the builder does itself.
func (b *builder) outlookKey(pulse catalog.Pulse) string {
	key := b.keyOf(pulse, b.Now())
	return fmt.Sprint(key.revision, pulse.Reconciled, key.times)
}

func (b *builder) mayHaveWork(pulse catalog.Pulse, seen string) bool {
	return b.outlookKey(pulse) != seen || (!b.pace.wakeAt.IsZero() && !b.Now().Before(b.pace.wakeAt))
}

// buildRound builds the chosen steps of a fresh plan, and reports whether any failed. An error is a
// fault of no step in particular, such as a sink that cannot be reached.
func (b *builder) buildRound(ctx context.Context, choose func(*Plan) []*Step) (failed bool, err error) {
	defer func() {
		if failed || err != nil {
			b.distrustSinks() // The cause may be a table or a database that is gone.
		}
	}()
	plan, err := b.planRound(ctx)
	if err != nil {
		return false, err
	}
	b.reportOutsiders(plan)
	// A stop cuts the steps short, but views and _windrow_windows still catch up with those that were built.
	settling, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(settleGrace, cancel) })()
	if steps := choose(plan); len(steps) > 0 {
		r := b.newRound(plan)
		r.run(ctx, steps, b.workers())
		failed = r.failed()
		if plan, err = b.Recent(settling); err != nil {
			return failed, err
		}
		if err := b.doubtDamagedStates(settling, r.damaged()); err != nil {
			return failed, err
		}
	}
	return failed, b.settle(settling, plan)
}

// planRound returns a plan for which staging and the sinks are ready.
func (b *builder) planRound(ctx context.Context) (*Plan, error) {
	if err := b.restage(ctx); err != nil {
		return nil, err
	}
	for {
		if b.Now().Sub(b.inspectedAt) >= inspectEvery {
			if err := b.inspectSinks(ctx); err != nil {
				return nil, err
			}
			if err := b.tidy(ctx); err != nil && ctx.Err() == nil {
				b.Log.Warn("the store could not be cleaned up", "error", err)
			}
		}
		plan, err := b.Recent(ctx)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(plan.Due, (*Step).untyped) {
			b.distrustSinks()
			continue
		}
		if err := plan.checkHistory(b.project.Streams); err != nil {
			return nil, err
		}
		return plan, b.beginRevisions(ctx, plan)
	}
}
