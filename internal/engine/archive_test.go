package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"windrow/internal/catalog"
	"windrow/internal/testbed"
	"windrow/schemas"
)

// variant is everyKind with other settings for its stream, and without some models.
func variant(settings string, models ...string) map[string]string {
	files := without(everyKind, models...)
	files[schemas.ProjectFile] = strings.Replace(files[schemas.ProjectFile], "keep_raw: 9d, reconcile: false,", settings, 1)
	return files
}

func without(project map[string]string, models ...string) map[string]string {
	files := maps.Clone(project)
	for _, name := range models {
		delete(files, "models/"+name+".sql")
	}
	return files
}

const lookup = `tests: [{relationships: {column: qty, to: "ref('rates')", field: rate, severity: warn}}],`

// withFiles has a stream that begins before the orders and ends with its events. Each is joined as of the other's windows.
var withFiles = map[string]string{
	schemas.ProjectFile: `
name: test
targets: {dev: {kafka: {brokers: ['127.0.0.1:1']}, sinks: {clickhouse: {url: 'http://127.0.0.1:1/none'}}}}
streams:
  orders: {source: {kafka: {topic: t}}, time: ts, start: 2026-06-01, columns: {ts: DateTime, qty: UInt8}}
  returns: {source: {files: {path: 'in/*'}}, time: ts, start: 2026-05-20, columns: {ts: DateTime, qty: UInt8}}
summaries:
  most: {sql: SELECT max(qty) AS qty FROM orders, tests: [{relationships: {column: qty, to: "ref('returns')", field: qty, severity: warn}}]}
  returned: {span: cumulative, sql: SELECT sum(qty) AS qty FROM returns}
snapshots: {seen: {of: orders, key: [qty]}, sent: {of: returns, key: [qty]}}
`,
	"models/as_seen.sql": "{{ config(materialized='window') }} SELECT count() AS n FROM {{ ref('returns') }} JOIN {{ ref('seen') }} USING qty",
	"models/as_sent.sql": "{{ config(materialized='window') }} SELECT count() AS n FROM {{ ref('orders') }} JOIN {{ ref('sent') }} USING qty",
	"models/net.sql":     "{{ config(materialized='window') }} SELECT count() AS n FROM {{ ref('orders') }} JOIN {{ ref('returned') }} USING qty",
}

// answers spells all that a lasting process asks of a plan. Of the steps it takes those that another plan has too.
func (l *ledgerOnly) answers(plan, other *Plan) (lines []byte) {
	say := func(values ...any) { lines = fmt.Appendln(lines, values...) }
	i := newInspection(l.builder, plan)
	for _, table := range plan.tables {
		for _, s := range plan.overlapping(table, spanOf(other.Steps[table])) {
			say(table.Name, s.Window, s.Fingerprint, s.checked, s.Closed, s.Frozen, s.kept, s.expired, s.Places, s.Reason, s.Fault, *s.Ledger, s.Violations, plan.State(s))
		}
		if len(table.places) > 0 {
			say(table.Name, maps.Collect(plan.shownWindows(table)), plan.outline(table, table.places[0]))
			say(table.Name, i.expectations(table, table.places[0]), plan.lastPublished(table, plan.Steps[table]))
		}
		for _, step := range shapes(plan.archive.pastOf(table).shapes, plan.Steps[table]) {
			say(table.Name, step.Window)
		}
	}
	for _, step := range plan.Due {
		say(step.cell(), step.leaps, step.checkContext(func(*Step) bool { return true }))
		if step.Table.query != nil {
			say(step.Table.query(step, func(table *Table) string { return table.Name }))
		}
		for _, input := range step.Table.inputs {
			for _, in := range plan.overlapping(input.table, input.covers(step.Window)) {
				say(plan.snapshot.Published.At(in.slot(inStore)), plan.snapshot.Raw.At(in.cell()))
			}
		}
	}
	status, err := l.statusOf(l.t.Context(), plan)
	require.NoError(l.t, err)
	encoded, err := json.MarshalIndent(status, "", " ")
	require.NoError(l.t, err)
	say(string(encoded), plan.incidents())
	say(plan.Removals, plan.changesAt, plan.places())
	if events := l.table("orders"); events.losesRaw() {
		say(plan.freezable(events, nil))
	}
	return lines
}

func TestPlanWithAnArchiveAnswersAsOneWithEveryStep(t *testing.T) {
	kept := variant("keep: 12d,", "shares", "as_of")
	kept[schemas.ProjectFile], _, _ = strings.Cut(kept[schemas.ProjectFile], "snapshots:")
	for name, files := range map[string]map[string]string{
		"frozen":       variant("keep_raw: 9d, reconcile: false,", "shares", "peeks"),
		"reconciled":   variant("tests: [{volume: {windows: 4, severity: warn}}],", "shares", "peeks"),
		"ended":        variant("end: 2026-07-05,", "peeks"),
		"kept":         kept,
		"with files":   withFiles,
		"with lookups": variant(lookup, "shares"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			archived, recalls := 0, 0
			for _, seed := range testbed.Seeds(1) {
				l, dice := newLedgerOnly(t, files), rand.New(rand.NewPCG(seed, 1))
				t.Log("seed", seed)
				l.RecentWindows, l.ArchiveEvery, l.rejects = 1, 0, 1
				whole := l.withoutArchive()
				for range 120 {
					before := l.plan().archive.pastOf(l.table("orders")).until
					l.disturb(whole, dice)
					if dice.IntN(20) == 0 {
						l.last = &lastPlan{}
					}
					want, got := l.compared(whole)
					if archived = max(archived, len(want.Steps[l.table("orders")])-len(got.Steps[l.table("orders")])); got.archive.pastOf(l.table("orders")).until < before {
						recalls++
					}
				}
			}
			assert.Greater(t, archived, 5, "the most windows that were archived")
			assert.Positive(t, recalls)
		})
	}
}

// compared returns the plan of an engine without an archive, and then its own, which must give the same answers.
func (l *ledgerOnly) compared(whole *Engine) (want, got *Plan) {
	want, err := whole.Plan(l.t.Context())
	require.NoError(l.t, err)
	got = l.plan()
	require.Empty(l.t, string(diff.Diff("whole", l.answers(want, got), "archived", l.answers(got, got))))
	return want, got
}

// disturb is takeTurn in a project that mostly keeps up, and whose reconciler sometimes finds a mismatch.
func (l *ledgerOnly) disturb(whole *Engine, dice *rand.Rand) {
	plan, err := whole.Plan(l.t.Context())
	require.NoError(l.t, err)
	switch steps := plan.Steps[l.table("orders")]; dice.IntN(12) {
	case 0:
		cell := steps[dice.IntN(len(steps))].cell()
		require.NoError(l.t, l.catalog.Reconciled(l.t.Context(), []catalog.Reconciliation{{Cell: cell, Mismatches: []catalog.Mismatch{{Start: cell.Start, Message: "differs"}}}}))
	case 5:
		l.stageIn("returns", l.now.AddDate(0, 0, -dice.IntN(20)))
	case 1, 2, 3, 4:
		l.keepUp(time.Duration(dice.IntN(72))*time.Hour, func() bool { return dice.IntN(20) == 0 })
	default:
		l.takeTurn(plan, dice)
	}
}

// keepUp lets some time pass, and does all that a run would.
func (l *ledgerOnly) keepUp(passed time.Duration, warns func() bool) {
	l.now = l.now.Add(passed)
	l.stage(l.now)
	plan := l.plan()
	l.record(plan.Due, warns)
	l.reconcile()
	l.settle(plan)
}

func never() bool { return false }

// size counts a plan's steps, those of its cuts too, and the entries of its snapshot.
func size(plan *Plan) (entries int) {
	for _, table := range plan.tables {
		entries += len(plan.Steps[table])
		for i := range plan.archive {
			entries += len(plan.archive[:i+1].pastOf(table).anchors)
		}
	}
	s := plan.snapshot
	return entries + len(maps.Collect(s.Published.All())) + len(maps.Collect(s.Raw.All())) + len(maps.Collect(s.Frozen.All()))
}

func TestPlanStaysSmallAsHistoryGrows(t *testing.T) {
	t.Parallel()
	l := newLedgerOnly(t, variant("keep_raw: 9d,", "shares", "peeks", "unkept"))
	var largest [2]int
	for month := range 24 {
		l.keepUp(30*24*time.Hour, never)
		l.keepUp(time.Hour, never)
		largest[month/12] = max(largest[month/12], size(l.plan()))
	}
	whole, err := l.Plan(t.Context())
	require.NoError(t, err)
	assert.Less(t, largest[1], largest[0]*5/4, "the second year against the first")
	assert.Less(t, largest[1], size(whole)/5)
}

func TestLateRecordRecallsAboutAsMuchAsHasComeSince(t *testing.T) {
	t.Parallel()
	l := newLedgerOnly(t, lakeOnly)
	orders := l.table("orders")
	l.keepUp(3000*24*time.Hour, never)
	for _, daysLate := range []int{2000, 100, 20, 400, 50} {
		l.keepUp(time.Hour, never)
		l.keepUp(time.Hour, never)
		require.Less(t, len(l.plan().Steps[orders]), 2*l.RecentWindows)
		l.stage(l.now.AddDate(0, 0, -daysLate))
		plan := l.plan()
		assert.Less(t, len(plan.Steps[orders]), 3*daysLate)
		assert.Len(t, slices.DeleteFunc(slices.Clone(plan.Due), func(step *Step) bool { return step.Table.Name != "total" }), daysLate+1)
	}
}

func TestWindowIsArchivedOnlyOnceItIsReconciled(t *testing.T) {
	t.Parallel()
	l := newLedgerOnly(t, lakeOnly)
	l.now, l.ArchiveEvery = l.now.AddDate(0, 0, 199), 0
	l.stage(l.now)
	l.record(l.plan().Due, never)
	assert.Len(t, l.plan().Steps[l.table("orders")], 200)
	l.reconcile()
	assert.Less(t, len(l.plan().Steps[l.table("orders")]), 2*l.RecentWindows)
}

func TestWindowsFromBeforeAnArchivedSnapshotSeeNothingOfIt(t *testing.T) {
	t.Parallel()
	l := newLedgerOnly(t, without(withFiles, "as_sent", "net"))
	l.keepUp(200*24*time.Hour, never)
	l.keepUp(time.Hour, never)
	l.stageIn("returns", time.Date(2026, 5, 25, 0, 0, 0, 0, time.UTC))
	_, plan := l.compared(l.withoutArchive())
	assert.Len(t, plan.Steps[l.table("as_seen")], 6)
	assert.Less(t, len(plan.Steps[l.table("orders")]), 2*l.RecentWindows)
	l.stageIn("returns", june(20, 0, 0))
	l.compared(l.withoutArchive())
}

func TestFilesThatHaveEndedHoldNothingInMemory(t *testing.T) {
	t.Parallel()
	l := newLedgerOnly(t, without(withFiles, "as_seen"))
	l.stageIn("returns", l.now)
	l.keepUp(300*24*time.Hour, never)
	l.keepUp(time.Hour, never)
	assert.Less(t, len(l.plan().Steps[l.table("orders")]), 2*l.RecentWindows)
	l.stageIn("returns", l.now.AddDate(0, 0, -100))
	l.compared(l.withoutArchive())
}

func TestOldWarningIsArchivedUntilWhatItsCheckReadsChanges(t *testing.T) {
	t.Parallel()
	l := newLedgerOnly(t, variant(lookup, "shares", "peeks", "unkept"))
	l.keepUp(48*time.Hour, func() bool { return true })
	l.keepUp(200*24*time.Hour, never)
	l.keepUp(time.Hour, never)
	l.keepUp(time.Hour, never)
	assert.Less(t, len(l.plan().Steps[l.table("orders")]), 2*l.RecentWindows)
	assert.NotEmpty(t, l.plan().Violations())
	require.NoError(t, l.lease.Drifted(t.Context(), Drifted, l.plan().Steps[l.table("rates")][0].slots()...))
	l.compared(l.withoutArchive())
}

func TestWindowThatReadsFurtherThanOthersHasAllThatItReads(t *testing.T) {
	t.Parallel()
	files := maps.Clone(lakeOnly)
	files[schemas.ProjectFile] = strings.Replace(files[schemas.ProjectFile], "parquet: {path: lake}", "clickhouse: {url: 'http://127.0.0.1:1/none'}", 1)
	files["models/peeks.sql"] = everyKind["models/peeks.sql"]
	l := newLedgerOnly(t, files)
	l.RecentWindows, l.ArchiveEvery = 1, 0
	whole := l.withoutArchive()
	for range 20 {
		l.keepUp(24*time.Hour, never)
		_, plan := l.compared(whole)
		snapshot, err := l.catalog.Snapshot(t.Context(), l.project)
		require.NoError(t, err)
		require.Empty(t, string(diff.Diff("fresh", l.answers(NewPlan(l.tables, snapshot, l.now), plan), "archived", l.answers(plan, plan))))
	}
}

func TestModelThatReadsAllOfALiveTableMakesNoOtherReadAgain(t *testing.T) {
	t.Parallel()
	files := variant("", "peeks", "unkept")
	files["models/shares.sql"] = strings.Replace(files["models/shares.sql"], "window='1d'", "window='1d', keep='3d'", 1)
	l := newLedgerOnly(t, files)
	l.keepUp(200*24*time.Hour, never)
	for range 3 {
		l.keepUp(2*time.Minute, never)
		assert.Less(t, len(l.plan().Steps[l.table("around")]), 2*l.RecentWindows)
	}
}

func TestFirstPlanNeverReadsAllOfHistoryAtOnce(t *testing.T) {
	t.Parallel()
	l := newLedgerOnly(t, lakeOnly)
	l.keepUp(1000*24*time.Hour, never)
	l.RecentWindows, l.last = 2, &lastPlan{}
	p, largest := &planning{Engine: l.Engine, now: l.now}, 0
	for p.plannedUntil() != schemas.NoEnd {
		_, err := p.advance(t.Context(), p.sliceEnd(64))
		require.NoError(t, err)
		largest = max(largest, size(p.plan))
		require.NoError(t, p.archive(t.Context()))
	}
	whole, _ := l.compared(l.withoutArchive())
	assert.Less(t, largest, size(whole)/5)
}
