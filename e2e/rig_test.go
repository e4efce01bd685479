// Package e2e tests the whole pipeline, from a broker on the wire to a real ClickHouse.
package e2e

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"windrow/internal/engine"
	"windrow/internal/testbed"
	"windrow/internal/testbed/sqlservers"
	"windrow/internal/vector"
	"windrow/schemas"
	"windrow/sinks"
)

func TestMain(m *testing.M) {
	// Like the server's, this process's zone is not that of any project here.
	time.Local, _ = time.LoadLocation("Asia/Kolkata")
	status := testbed.Run(m)
	sqlservers.Stop()
	os.Exit(status)
}

// shop is the project that most tests run: three days of orders, and their running totals.
const shop = `
streams:
  orders:
    source: {kafka: {topic: TOPIC}}
    time: ts
    start: 2026-06-01
    end: 2026-06-04
    batch: {age: 20ms}
    columns:
      id: UInt32
      ts: DateTime64(3)
      customer: String
      qty: UInt32
summaries:
  totals:
    span: cumulative
    sql: SELECT customer, sum(qty) AS qty FROM orders GROUP BY customer
`

// edit replaces each old text of a project with the new one that follows it.
func edit(project string, oldNew ...string) string {
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(project, oldNew[i]) {
			panic("the project has no " + oldNew[i])
		}
		project = strings.Replace(project, oldNew[i], oldNew[i+1], 1)
	}
	return project
}

// order is an event of the shop, at noon on a day of June 2026.
func order(id, day int, customer string, qty int) string {
	return fmt.Sprintf(`{"id":%d,"ts":"2026-06-%02dT12:00:00Z","customer":%q,"qty":%d}`, id, day, customer, qty)
}

// orders are events with the ids from first to last, each of one item.
func orders(first, last, day int) []string {
	var events []string
	for id := first; id <= last; id++ {
		events = append(events, order(id, day, "ann", 1))
	}
	return events
}

func june(day int) int64 { return time.Date(2026, 6, day, 0, 0, 0, 0, time.UTC).Unix() }

func days(first, last int) schemas.Window {
	return schemas.Window{Start: june(first), End: june(last + 1)}
}

// rig is a project folder with a topic and a database of its own.
type rig struct {
	*testbed.Topic
	*testbed.Database
	t   testing.TB
	dir string
	// sinks is the YAML of the target's sinks, and kafka and target that of further settings there.
	sinks, kafka, target string
	// store, unless empty, is another than the folder of that name.
	store string
	role  engine.Role
	// memory, unless zero, stands in for the target's, and may be less than that can be.
	memory     int
	bundleFrom int
	// archivesAsUsual is false for engines that archive each window as soon as they can.
	archivesAsUsual bool
	// now, unless nil, is the clock of the engines opened from here on.
	now func() time.Time
	// fault, unless nil, is called before each Load and around each Publish, and may fail it.
	fault func(at moment) error
}

// moment is a point in publishing a partition.
type moment struct {
	phase, table string
	start        int64
}

const (
	beforeLoad    = "before load"
	beforePublish = "before publish"
	afterPublish  = "after publish"
)

func newRig(t *testing.T, partitions int32, project string) *rig {
	t.Helper()
	t.Parallel()
	return newSerialRig(t, partitions, project)
}

func newSerialRig(t testing.TB, partitions int32, project string) *rig {
	t.Helper()
	r := &rig{Topic: testbed.NewTopic(t, partitions), Database: testbed.NewDatabase(t), t: t, dir: t.TempDir()}
	r.sinks = fmt.Sprintf("{clickhouse: {url: %q}, parquet: {path: lake}}", r.URL())
	r.define(project)
	return r
}

func (r *rig) define(project string) {
	r.t.Helper()
	head := fmt.Sprintf("name: shop\nrefresh: 50ms\ntargets:\n  dev:\n    store: %s\n    kafka: {brokers: [%q]%s}\n    sinks: %s\n%s", cmp.Or(r.store, "store"), r.Broker, r.kafka, r.sinks, r.target)
	content := head + strings.ReplaceAll(strings.TrimPrefix(project, "\n"), "TOPIC", r.Topic.Name)
	require.NoError(r.t, os.WriteFile(filepath.Join(r.dir, schemas.ProjectFile), []byte(content), 0o600))
}

// try starts an engine afresh, as a new process would, and closes it after use.
func (r *rig) try(use func(context.Context, *engine.Engine) error) error {
	e, err := r.open()
	if err != nil {
		return err
	}
	defer e.Close()
	return use(r.t.Context(), e)
}

func (r *rig) open() (*engine.Engine, error) {
	project, err := schemas.Load(r.dir, "", time.Now())
	if err != nil {
		return nil, err
	}
	e, err := engine.Open(r.t.Context(), project, func(owner string) ([]sinks.Sink, error) {
		opened, err := sinks.Open(project.Target, owner)
		if r.fault != nil {
			opened[0] = faultySink{opened[0], r.fault}
		}
		return opened, err
	})
	if err != nil {
		return nil, err
	}
	e.Log, e.RetryDelay = slog.New(slog.NewTextHandler(r.t.Output(), nil)), time.Millisecond
	e.ExtendFrom, e.BundleFrom = 1, cmp.Or(r.bundleFrom, e.BundleFrom)
	if !r.archivesAsUsual {
		e.RecentWindows, e.ArchiveEvery = 1, 0
	}
	if e.Role = r.role; r.now != nil {
		e.Now = r.now
	}
	e.WatchEvery, e.Memory = 20*time.Millisecond, cmp.Or(r.memory, e.Memory)
	return e, nil
}

func (r *rig) tryOnce() error {
	return r.try(func(ctx context.Context, e *engine.Engine) error { return e.RunOnce(ctx) })
}

// once runs `run --once`, and returns the status that follows.
func (r *rig) once() *engine.Status {
	r.t.Helper()
	require.NoError(r.t, r.tryOnce())
	return r.status()
}

// onceClean is once for a run that must leave nothing wrong.
func (r *rig) onceClean() engine.StreamStatus {
	r.t.Helper()
	status := r.once()
	require.Empty(r.t, status.Problems)
	r.verifyClean()
	return *status.Streams["orders"]
}

func (r *rig) rebuild(within schemas.Window, tables ...string) {
	r.t.Helper()
	require.NoError(r.t, r.try(func(ctx context.Context, e *engine.Engine) error {
		return e.Rebuild(ctx, engine.Rebuilding{Selectors: tables, Within: within})
	}))
}

// ask returns what a fresh engine's method does.
func ask[T any](r *rig, method func(*engine.Engine, context.Context) (T, error)) (answer T) {
	r.t.Helper()
	require.NoError(r.t, r.try(func(ctx context.Context, e *engine.Engine) (err error) {
		answer, err = method(e, ctx)
		return err
	}))
	return answer
}

func (r *rig) status() *engine.Status {
	r.t.Helper()
	status := ask(r, (*engine.Engine).Status)
	for _, s := range status.Streams {
		require.Equal(r.t, s.Staged, s.Accepted+s.Duplicates+s.Rejected+s.Tombstones+s.Filtered+s.OutOfRange+s.Erased+s.Held+s.Pending, "invariant 8")
	}
	return status
}

func (r *rig) verify() *engine.Verdict {
	r.t.Helper()
	return ask(r, func(e *engine.Engine, ctx context.Context) (*engine.Verdict, error) {
		return e.Verify(ctx, schemas.Window{End: schemas.NoEnd})
	})
}

func (r *rig) verifyClean() {
	r.t.Helper()
	require.Empty(r.t, r.verify().Problems())
}

// attempts lists those on a table's window as "try error".
func (r *rig) attempts(table, window string) []string {
	r.t.Helper()
	var tries []string
	for _, a := range ask(r, func(e *engine.Engine, ctx context.Context) ([]engine.Attempt, error) { return e.Attempts(ctx, 1e6) }) {
		if a.Table == table && a.Window == window {
			tries = append(tries, strings.TrimSpace(fmt.Sprint(a.Try, " ", a.Error)))
		}
	}
	return tries
}

func (r *rig) rejects() (reasons []string) {
	r.t.Helper()
	require.NoError(r.t, r.try(func(ctx context.Context, e *engine.Engine) error {
		return e.Rejects(ctx, nil, schemas.Window{End: schemas.NoEnd}, func(reject engine.Reject) bool {
			reasons = append(reasons, reject.Reason)
			return true
		})
	}))
	return reasons
}

// doctor returns the findings by subject.
func (r *rig) doctor() map[string]engine.Finding {
	r.t.Helper()
	findings := map[string]engine.Finding{}
	for _, finding := range ask(r, func(e *engine.Engine, ctx context.Context) ([]engine.Finding, error) { return e.Doctor(ctx), nil }) {
		findings[finding.Subject] = finding
	}
	return findings
}

// live starts `run`, and returns a function that stops it and returns its error.
func (r *rig) live() (stop func() error) {
	r.t.Helper()
	e, err := r.open()
	require.NoError(r.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- e.Run(ctx) }()
	stop = sync.OnceValue(func() error {
		cancel()
		defer e.Close()
		return <-ended
	})
	r.t.Cleanup(func() { _ = stop() })
	return stop
}

// await waits until a query has a result.
func (r *rig) await(sql, want string) {
	r.t.Helper()
	testbed.Eventually(r.t, sql+" gives "+want, func() bool {
		got, err := r.Try(sql)
		return err == nil && got == want
	})
}

func (r *rig) expect(sql string, rows ...string) {
	r.t.Helper()
	require.Equal(r.t, strings.Join(rows, "\n"), r.Query(sql), sql)
}

const historyByDay = "SELECT toDayOfMonth(window_start), sum(qty) FROM totals_history GROUP BY 1 ORDER BY 1"

type faultySink struct {
	sinks.Sink
	fault func(moment) error
}

func (s faultySink) Load(ctx context.Context, table *sinks.Table, start int64, rows []vector.Batch) (sinks.Shadow, error) {
	return s.loading(table, start, func() (sinks.Shadow, error) { return s.Sink.Load(ctx, table, start, rows) })
}

func (s faultySink) Extend(ctx context.Context, table *sinks.Table, start int64, held sinks.Digest, rows []vector.Batch) (sinks.Shadow, error) {
	return s.loading(table, start, func() (sinks.Shadow, error) { return s.Sink.Extend(ctx, table, start, held, rows) })
}

func (s faultySink) loading(table *sinks.Table, start int64, load func() (sinks.Shadow, error)) (sinks.Shadow, error) {
	fault := func(phase string) error { return s.fault(moment{phase, table.Name, start}) }
	if err := fault(beforeLoad); err != nil {
		return nil, err
	}
	shadow, err := load()
	return faultyShadow{shadow, fault}, err
}

type faultyShadow struct {
	sinks.Shadow
	fault func(phase string) error
}

func (s faultyShadow) Publish(ctx context.Context) error {
	if err := s.fault(beforePublish); err != nil {
		return err
	}
	if err := s.Shadow.Publish(ctx); err != nil {
		return err
	}
	return s.fault(afterPublish)
}
