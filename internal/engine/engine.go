// Package engine plans and runs: it has streams ingested, and builds the difference between what
// the tables should hold and what they do.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"slices"
	"time"

	"windrow/internal/catalog"
	"windrow/schemas"
	"windrow/sinks"
	"windrow/stage"
)

// Task is a long piece of work, and what its progress counts.
type Task struct{ Name, Unit string }

// Role is a half of a run's work. The zero Role is all of it.
type Role string

// The halves.
const (
	Ingester Role = "ingest"
	Builder  Role = "build"
)

// Engine runs one project against one target. Its fields may be changed before it is used.
type Engine struct {
	Log *slog.Logger
	// Progress may be called from several goroutines. A task is over when done reaches total.
	Progress func(task Task, done, total int64)
	// Now is the clock that plans go by.
	Now func() time.Time
	// Parallel is how many windows are built at once. They share Memory, which is what the whole process may take.
	Parallel, Memory int
	// OnEveryShard raises Parallel to the number of a cluster's shards.
	OnEveryShard bool
	// ExtendFrom is how many records a window must have for new ones to be added to it, and not all decoded again.
	ExtendFrom int64
	// BundleFrom is how many small windows of a table it takes for them to be published together.
	BundleFrom int
	// RecentWindows is how many of a stream's newest a plan never archives, and ArchiveEvery how often it looks for others.
	RecentWindows int
	ArchiveEvery  time.Duration
	// RetryDelay is the wait after a first failure. It doubles with each further one.
	RetryDelay time.Duration
	// WatchEvery is how often a continuous run looks for windows to reconcile, and for incidents.
	WatchEvery time.Duration
	// Role says which half of the work a run does.
	Role Role
	// AcceptLoss lets ingestion go on where a source no longer has records that it had.
	AcceptLoss bool

	project    *schemas.Project
	definition string
	tables     []*Table
	store      *stage.Store
	catalog    *catalog.Catalog
	sinks      []sinks.Sink
	openSinks  func() ([]sinks.Sink, error)
	last       *lastPlan
}

// Open opens a project's store, and then its sinks with openSinks, which is told whose they are.
func Open(ctx context.Context, project *schemas.Project, openSinks func(owner string) ([]sinks.Sink, error)) (*Engine, error) {
	place, err := placeOf(project.Target.Storage, project.FullName())
	if err != nil {
		return nil, err
	}
	return OpenAt(ctx, project, place, openSinks)
}

// OpenAt is Open with a given store and catalog.
func OpenAt(ctx context.Context, project *schemas.Project, place catalog.Place, openSinks func(owner string) ([]sinks.Sink, error)) (_ *Engine, err error) {
	e := &Engine{
		Log: slog.Default(), Progress: func(Task, int64, int64) {}, Now: time.Now,
		Parallel: cmp.Or(project.Target.Limits.Parallel, min(max(runtime.GOMAXPROCS(0), 2), 4)), Memory: project.Target.Memory,
		ExtendFrom: 20_000, BundleFrom: 8, RecentWindows: 32, ArchiveEvery: time.Minute, RetryDelay: time.Second, WatchEvery: 10 * time.Second,
		OnEveryShard: project.Target.Limits.Parallel == 0, project: project, definition: project.Definition(),
	}
	e.catalog, err = catalog.Open(ctx, place)
	if e.store = place.Store; err != nil {
		return nil, err
	}
	if staging := project.Target.Staging; staging != nil {
		lent, err := placeOf(staging.Storage, project.Name+"/"+staging.Target)
		if e.store = e.store.Borrowing(lent.Store); err == nil {
			err = e.catalog.Borrow(ctx, lent)
		}
		if err != nil {
			return nil, errors.Join(err, e.Close())
		}
	}
	e.openSinks = func() ([]sinks.Sink, error) {
		return e.placing(openSinks(project.FullName() + "/" + e.catalog.StoreID))
	}
	if e.sinks, err = e.openSinks(); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e.withOwnTables(), nil
}

func placeOf(storage schemas.Storage, owner string) (catalog.Place, error) {
	store, err := stage.OpenStore(storage)
	return catalog.Place{Store: store, URL: storage.Catalog, Owner: owner}, err
}

// Recover makes a project's catalog anew from its store, and returns the time that it is then as of.
func Recover(ctx context.Context, project *schemas.Project) (time.Time, error) {
	place, err := placeOf(project.Target.Storage, project.FullName())
	if err != nil {
		return time.Time{}, err
	}
	return catalog.Recover(ctx, place)
}

// withOwnTables returns an engine whose tables may be typed while others plan with theirs.
func (e *Engine) withOwnTables() *Engine {
	own := *e
	own.tables, own.last = Tables(e.project, e.sinkNames()), &lastPlan{}
	return &own
}

// WithOwnSinks returns an engine for another goroutine to read with, beside one that builds. It ends with CloseSinks.
func (e *Engine) WithOwnSinks() (_ *Engine, err error) {
	own := *e
	own.sinks, err = e.openSinks()
	return &own, err
}

func (e *Engine) borrows() bool { return e.project.Target.Staging != nil }

func (e *Engine) sinkNames() (names []string) {
	for _, sink := range e.sinks {
		names = append(names, sink.Name())
	}
	return names
}

// sinkNamed returns nil for the store.
func (e *Engine) sinkNamed(place string) sinks.Sink {
	if at := slices.Index(e.sinkNames(), place); at >= 0 {
		return e.sinks[at]
	}
	return nil
}

func (e *Engine) sinksOf(table *Table) []sinks.Sink {
	return slices.DeleteFunc(slices.Clone(e.sinks), func(sink sinks.Sink) bool { return !slices.Contains(table.places, sink.Name()) })
}

// ClickHouse returns the target's ClickHouse sink, or nil.
func (e *Engine) ClickHouse() *sinks.ClickHouse {
	if sink := e.sinkNamed(sinks.ClickHouseName); sink != nil {
		return sink.Server()
	}
	return nil
}

// Close closes the catalog and the sinks.
func (e *Engine) Close() error { return errors.Join(e.catalog.Close(), e.CloseSinks()) }

// CloseSinks closes those alone.
func (e *Engine) CloseSinks() (err error) {
	for _, sink := range e.sinks {
		err = errors.Join(err, sink.Close())
	}
	return err
}

func (e *Engine) table(name string) *Table { return tableNamed(e.tables, name) }
