package engine

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"windrow/internal/catalog"
	"windrow/schemas"
)

// planKey changes whenever the catalog, or the time that sources have reached, may change a plan.
type planKey struct {
	revision, changes int64
	times             string
}

func (e *Engine) keyOf(pulse catalog.Pulse, now time.Time) planKey {
	var times strings.Builder
	for _, stream := range e.project.Streams {
		fmt.Fprintln(&times, windowAt(stream, now.Unix()), windowAt(stream, frontier(pulse, stream)), windowAt(stream, closedUntil(pulse, stream)))
	}
	return planKey{pulse.Revision, pulse.Changes, times.String()}
}

// windowAt changes whenever a time passes into another of a stream's windows, or out of them.
func windowAt(stream *schemas.Stream, seconds int64) int64 {
	const beyondAnyWindow = 1 << 33
	if seconds < stream.Start || seconds >= min(stream.End, beyondAnyWindow) {
		return min(max(seconds, stream.Start-1), stream.End, beyondAnyWindow)
	}
	return stream.Grid.Floor(seconds)
}

// lastPlan is what the next one starts from.
type lastPlan struct {
	// whole says that nothing is ever archived.
	whole bool

	mutex sync.Mutex
	plan  *Plan
	// archiveAt is when to next look for windows to archive.
	archiveAt time.Time
}

// withoutArchive returns an engine whose plans all have a step for every window.
func (e *Engine) withoutArchive() *Engine {
	if e.last.whole {
		return e
	}
	own := *e
	own.last = &lastPlan{whole: true}
	return &own
}

func (e *Engine) forgetPlan() {
	e.last.mutex.Lock()
	defer e.last.mutex.Unlock()
	e.last.plan = nil
}

// Plan compares the project with the catalog as it is now, and has a step for every window. Plans may share steps, which nobody may change.
func (e *Engine) Plan(ctx context.Context) (*Plan, error) { return e.withoutArchive().Recent(ctx) }

// Recent is Plan for a process that lasts. It goes on from the plan before, and archives old windows.
func (e *Engine) Recent(ctx context.Context) (*Plan, error) {
	e.last.mutex.Lock()
	defer e.last.mutex.Unlock()
	return e.planNext(ctx)
}

// Current is Recent for those who ask often. It plans again only if that may give other steps.
func (e *Engine) Current(ctx context.Context) (*Plan, error) {
	e.last.mutex.Lock()
	defer e.last.mutex.Unlock()
	pulse, err := e.catalog.Pulse(ctx)
	if err != nil {
		return nil, err
	}
	plan, now := e.last.plan, e.Now()
	if plan == nil || plan.key != e.keyOf(pulse, now) || now.Sub(plan.now).Abs() > inspectEvery || (!plan.changesAt.IsZero() && !now.Before(plan.changesAt)) {
		return e.planNext(ctx)
	}
	fresh, snapshot := *plan, *plan.snapshot
	if pulse.Definition != e.definition { // The plan knows its feeds by this project's names.
		pulse.Feeds = snapshot.Feeds
	}
	snapshot.Pulse, fresh.snapshot, fresh.now = pulse, &snapshot, now
	return &fresh, nil
}
