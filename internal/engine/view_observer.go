package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"windrow/internal/catalog"
	"windrow/internal/clock"
)

const (
	// A view is made again no sooner than viewLasts, nor than restPerWork times what it took.
	viewLasts, restPerWork = 500 * time.Millisecond, 2
	// A view has a step for every window, so it is let go once nobody has looked for viewKeptFor.
	viewKeptFor = 30 * time.Minute
	// retypeAfter is the wait before ClickHouse is asked again for columns that it could not tell.
	retypeAfter = 15 * time.Second

	lagTimeout, sampleTimeout, typingTimeout = 2 * time.Second, 10 * time.Second, time.Minute
)

// Observer answers any number of goroutines beside a builder. It does no work while nobody asks.
type Observer struct {
	// engine archives nothing, and is for views.
	engine    *Engine
	views     latest[*View]
	overviews latest[*Overview]
	columns   latest[map[string][]ColumnView]
	// server lets one goroutine at a time at ClickHouse.
	server sync.Mutex
	stop   context.CancelFunc
	work   sync.WaitGroup
}

// Observe returns an observer with connections of its own, which ends with Close.
func (e *Engine) Observe() (*Observer, error) {
	own, err := e.WithOwnSinks()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	o := &Observer{engine: own.withoutArchive(), stop: stop}
	o.views.begin = func() { o.work.Go(func() { o.makeView(ctx) }) }
	o.overviews.begin = func() { o.work.Go(func() { o.makeOverview(ctx, own) }) }
	o.work.Go(func() { o.dropUnseenViews(ctx) })
	o.columns.begin = func() { o.work.Go(func() { o.findColumns(ctx) }) }
	o.columns.value, o.columns.known = own.knownColumns(), true
	return o, nil
}

// Close waits for what it does in the background.
func (o *Observer) Close() error {
	o.stop()
	o.work.Wait()
	return o.engine.CloseSinks()
}

// View returns a new one if that can be made with so much patience, and else the last.
func (o *Observer) View(ctx context.Context, patience time.Duration) (*View, error) {
	return o.views.get(ctx, patience)
}

// Overview is View for those who never stop asking.
func (o *Observer) Overview(ctx context.Context, patience time.Duration) (*Overview, error) {
	return o.overviews.get(ctx, patience)
}

func (o *Observer) makeView(ctx context.Context) {
	began := time.Now()
	view, err := o.engine.View(ctx)
	rest := restAfter(began)
	if err == nil {
		o.addLag(ctx, &view.Overview)
	}
	o.views.set(view, err, time.Now().Add(rest))
}

func (o *Observer) makeOverview(ctx context.Context, e *Engine) {
	began := time.Now()
	overview, err := e.Overview(ctx)
	rest := restAfter(began)
	if err == nil {
		o.addLag(ctx, overview)
	}
	o.overviews.set(overview, err, time.Now().Add(rest))
}

// restAfter is in proportion to the work, so that an open page never takes over the machine.
func restAfter(began time.Time) time.Duration { return max(viewLasts, restPerWork*time.Since(began)) }

func (o *Observer) addLag(ctx context.Context, overview *Overview) {
	ctx, cancel := context.WithTimeout(ctx, lagTimeout)
	defer cancel()
	if err := o.engine.AddLag(ctx, overview.Status); err != nil {
		overview.LagError = err.Error()
	}
}

func (o *Observer) dropUnseenViews(ctx context.Context) {
	for clock.Pause(ctx, time.Minute) {
		if o.views.dropUnasked(viewKeptFor) {
			o.engine.forgetPlan()
		}
	}
}

// Columns is Engine.Columns, as far as they are known with so much patience.
func (o *Observer) Columns(ctx context.Context, patience time.Duration) (map[string][]ColumnView, error) {
	return o.columns.get(ctx, patience)
}

func (o *Observer) findColumns(ctx context.Context) {
	o.server.Lock()
	defer o.server.Unlock()
	ctx, cancel := context.WithTimeout(ctx, typingTimeout)
	defer cancel()
	columns, err := o.engine.Columns(ctx)
	until := time.Now().AddDate(100, 0, 0) // The project does not change while it is loaded.
	if err != nil {
		until = time.Now().Add(retypeAfter)
	}
	o.columns.set(columns, nil, until)
}

// Sample asks ClickHouse for a few of a table's newest rows.
func (o *Observer) Sample(ctx context.Context, t *TableView) (*Sample, error) {
	o.server.Lock()
	defer o.server.Unlock()
	ctx, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	return o.engine.sample(about(ctx, t.Name, ""), t)
}

// StagedRecords counts each stream's, without making a plan.
func (e *Engine) StagedRecords(ctx context.Context) (map[string]int64, error) {
	return e.catalog.StagedRecords(ctx)
}

// Ready says why this process cannot keep the tables fresh, or returns nil. Its errors quote nothing, so anyone may read them.
func (e *Engine) Ready(ctx context.Context) error {
	switch pulse, err := e.catalog.Pulse(ctx); {
	case err != nil:
		return errors.New("the catalog cannot be read")
	case pulse.Definition != e.definition:
		return ErrInactive
	case pulse.Facts[catalog.Trouble] != "":
		return errors.New("the builder cannot go on; `windrow status` says why")
	}
	return nil
}
