package engine

import (
	"cmp"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"windrow/internal/catalog"
	"windrow/schemas"
	"windrow/sinks"
	"windrow/stage"
)

// everyKind has each way in which one window can depend on others.
var everyKind = map[string]string{
	schemas.ProjectFile: `
name: test
targets: {dev: {kafka: {brokers: ['127.0.0.1:1']}, sinks: {clickhouse: {url: 'http://127.0.0.1:1/none'}}}}
streams:
  orders: {source: {kafka: {topic: t}}, time: ts, start: 2026-06-01, keep_raw: 9d, reconcile: false, columns: {ts: DateTime, qty: {type: UInt8, tests: [not_null]}}}
summaries:
  total: {span: cumulative, sql: SELECT sum(qty) AS qty FROM orders}
  recent: {span: 3d, keep: 5d, sql: SELECT max(qty) AS qty FROM orders}
  weekly: {window: 1w, sql: SELECT count() AS n FROM orders}
  buyers: {span: cumulative, sql: SELECT uniq(qty) AS n FROM orders}
snapshots: {seen: {of: orders, key: [qty]}}
`,
	"seeds/rates.csv":    "rate\n2\n",
	"models/around.sql":  "{{ config(materialized='window', window='1d') }} SELECT count() AS n FROM {{ ref('orders', lookback='1d', lookahead='2d') }}",
	"models/running.sql": "{{ config(materialized='window', window='1d') }} SELECT n FROM {{ previous() }} UNION ALL SELECT n FROM {{ ref('around') }}",
	"models/priced.sql":  "{{ config(materialized='window', window='1d') }} SELECT qty * rate AS n FROM {{ ref('total') }}, {{ ref('rates') }}",
	"models/overall.sql": "{{ config(materialized='table') }} SELECT count() AS n FROM {{ ref('weekly') }}",
	"models/shares.sql":  "{{ config(materialized='window', window='1d') }} SELECT qty / n AS share FROM {{ ref('orders') }}, {{ ref('overall') }}",
	"models/as_of.sql":   "{{ config(materialized='window', window='1d') }} SELECT count() AS n FROM {{ ref('orders') }} JOIN {{ ref('seen') }} USING qty",
	"models/lazy.sql":    "{{ config(materialized='window', window='1d', catchup=false, schedule='0 3 * * *') }} SELECT count() AS n FROM {{ ref('orders') }}",
	"models/unkept.sql":  "{{ config(materialized='window', window='1d') }} SELECT qty FROM {{ ref('recent') }}",
	"models/peeks.sql":   "{{ config(materialized='window', window='1d') }} SELECT count() AS n FROM {{ ref('orders', lookback=('9d' if '06-17' in window_start else '1d'), lookahead=('3d' if '06-09' in window_start else '1d')) }}",
	"models/shown.sql":   "SELECT * FROM {{ ref('total') }}",
}

var lakeOnly = map[string]string{schemas.ProjectFile: "name: test\ntargets: {dev: {kafka: {brokers: ['127.0.0.1:1']}, sinks: {parquet: {path: lake}}}}" + shop}

// ledgerOnly is a builder on a real catalog, which records windows as built without building them.
type ledgerOnly struct {
	*builder
	t     testing.TB
	now   time.Time
	feeds map[string]stage.Feed
	// rejects is how many about every other window has.
	rejects int64
}

func newLedgerOnly(t testing.TB, files map[string]string) *ledgerOnly {
	t.Helper()
	dir, l := t.TempDir(), &ledgerOnly{t: t, now: june(1, 6, 0), feeds: map[string]stage.Feed{}}
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	project, err := schemas.Load(dir, "", l.now)
	require.NoError(t, err)
	e, err := Open(t.Context(), project, func(owner string) ([]sinks.Sink, error) { return sinks.Open(project.Target, owner) })
	require.NoError(t, err)
	t.Cleanup(func() { _ = e.Close() })
	e.Now, e.Log = func() time.Time { return l.now }, slog.New(slog.DiscardHandler)
	require.NoError(t, e.activate(t.Context()))
	for _, table := range e.tables {
		table.layout = cmp.Or(table.layout, "typed")
	}
	l.builder = &builder{Engine: e}
	l.lease, err = e.catalog.Acquire(t.Context(), e.definition, l.now)
	require.NoError(t, err)
	for _, stream := range project.Streams {
		source := stream.Sources[0]
		l.feeds[stream.Name], err = e.catalog.Feed(t.Context(), stream.Name, source.Name, stage.Origin{Topic: source.Topic}, 1, false)
		require.NoError(t, err)
	}
	return l
}

// stage commits an order of some time, and moves each stream's watermark to the present.
func (l *ledgerOnly) stage(at time.Time) { l.stageIn("orders", at) }

func (l *ledgerOnly) stageIn(stream string, at time.Time) {
	for name, feed := range l.feeds {
		position := &feed.Positions[0]
		commit := stage.Commit{Feed: feed.ID, Advances: []stage.Advance{{From: position.Next, To: stage.Position{Next: position.Next + 1, Watermark: l.now.Unix()}}}}
		if name == stream {
			segment := stage.Segment{Window: l.table(name).Grid.At(at.Unix()), Records: 1, Digest: uint64(position.Next)}
			commit.Files = []stage.File{{Name: fmt.Sprint(name, position.Next), Filing: feed.Filing, Segments: []stage.Segment{segment}}}
		}
		require.NoError(l.t, l.catalog.Commit(l.t.Context(), commit))
		position.Next++
	}
}

func (l *ledgerOnly) plan() *Plan {
	plan, err := l.Recent(l.t.Context())
	require.NoError(l.t, err)
	return plan
}

func (l *ledgerOnly) record(steps []*Step, warns func() bool) {
	published := map[catalog.Slot]catalog.Publication{}
	for _, step := range steps {
		for _, slot := range step.slots() {
			p := catalog.Publication{Fingerprint: step.Fingerprint, Definition: step.definition, Layout: step.Table.layout, Closed: step.Closed, At: l.now}
			p.Rows, p.Checksum = int64(step.Fingerprint[0]), uint64(step.Fingerprint[1])
			switch slot.Place {
			case inStore:
				rejects := p.Rows % 2 * l.rejects
				p.Ledger = fmt.Sprintf(`{"staged":%d,"accepted":1,"rejected":%d}`, 1+rejects, rejects)
			case inChecks:
				if p.Fingerprint = step.checked; warns() {
					p.Ledger = fmt.Sprintf(`{"context":%q,"violations":[{"warn":true,"message":"odd"}]}`, step.checkContext(func(*Step) bool { return true }))
				}
			}
			published[slot] = p
		}
	}
	require.NoError(l.t, l.lease.Record(l.t.Context(), published))
}

// reconcile records each closed window that is up to date as compared, and found right.
func (l *ledgerOnly) reconcile() {
	var made []catalog.Reconciliation
	for table, steps := range l.plan().Steps {
		agreeing, err := l.catalog.Agreeing(l.t.Context(), table.Name, spanOf(steps))
		require.NoError(l.t, err)
		for _, step := range steps {
			if step.Closed && !step.due() && !table.hidden && agreeing[step.Window.Start] != step.Fingerprint {
				made = append(made, catalog.Reconciliation{Cell: step.cell(), Fingerprint: step.Fingerprint, At: l.now})
			}
		}
	}
	require.NoError(l.t, l.catalog.Reconciled(l.t.Context(), made))
}

// takeTurn has something happen. The plan has a step for every window.
func (l *ledgerOnly) takeTurn(plan *Plan, dice *rand.Rand) {
	switch steps := plan.Steps[l.tables[dice.IntN(len(l.tables))]]; dice.IntN(10) {
	case 0, 1, 2:
		l.now = l.now.Add(time.Duration(dice.IntN(20)) * time.Hour)
		l.stage(l.now)
	case 3:
		l.stage(l.now.Add(-time.Duration(dice.IntN(15*24)) * time.Hour))
	case 4:
		if len(steps) > 0 {
			require.NoError(l.t, l.lease.Drifted(l.t.Context(), Drifted, steps[dice.IntN(len(steps))].slots()...))
		}
	case 5:
		l.settle(plan)
	case 6:
		l.record(plan.Due[:dice.IntN(len(plan.Due)+1)], func() bool { return dice.IntN(4) == 0 })
	default:
		l.record(plan.Due, func() bool { return dice.IntN(20) == 0 })
	}
}

func (l *ledgerOnly) settle(plan *Plan) {
	for _, slot := range plan.Removals {
		require.NoError(l.t, l.lease.Forget(l.t.Context(), slot))
	}
	require.NoError(l.t, l.freeze(l.t.Context()))
}
