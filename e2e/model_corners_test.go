package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"windrow/internal/engine"
)

func (r *rig) threeDays() {
	r.Send(0, order(1, 1, "ann", 1), order(2, 2, "ann", 2), order(3, 3, "ann", 4))
}

func TestNewViewIsNotShownOverOldTable(t *testing.T) {
	r := newRig(t, 1, shop)
	r.write("models/amounts.sql", asTable, "SELECT toFloat64(sum(qty) * 100) AS amount FROM {{ ref('orders') }}")
	r.write("models/dollars.sql", "SELECT amount / 100 AS dollars FROM {{ ref('amounts') }}")
	r.threeDays()
	r.onceClean()
	r.write("models/amounts.sql", asTable, "SELECT toFloat64(sum(qty)) AS amount FROM {{ ref('orders') }} WHERE NOT throwIf(qty = 2)")
	r.write("models/dollars.sql", "SELECT amount AS dollars FROM {{ ref('amounts') }}")
	require.NotEmpty(t, r.once().Problems)
	r.expect("SELECT dollars FROM dollars", "7")
}

func TestRepeatedHourHasTwoBounds(t *testing.T) {
	r := newRig(t, 1, "timezone: America/New_York\n"+edit(shop, "start: 2026-06-01\n    end: 2026-06-04", "window: 1h\n    start: 2026-11-01\n    end: 2026-11-01 04:00:00"))
	r.write("models/hourly.sql", "{{ config(materialized='window', window='1h') }}",
		"SELECT count() AS n FROM {{ ref('orders') }} WHERE ts >= {{ window_start }} AND ts < {{ window_end }}")
	r.Send(0, `{"id":1,"ts":"2026-11-01T05:30:00Z","customer":"ann","qty":1}`)
	r.once()
	r.expect("SELECT count() FROM orders", "1")
	r.expect("SELECT sum(n) FROM hourly", "1")
}

func TestTableThatCannotBeCreatedHoldsBackOnlyItself(t *testing.T) {
	r := newRig(t, 1, shop)
	r.write("models/states.sql", "{{ config(materialized='table', order_by=['ids']) }} SELECT uniqState(id) AS ids FROM {{ ref('orders') }}")
	r.threeDays()
	assert.Contains(t, r.problems(), "states: the last attempt failed")
	r.expect("SELECT qty FROM totals", "7")
}

func TestVerifyTakesEachStorableType(t *testing.T) {
	r := newRig(t, 1, shop)
	for i, e := range []string{
		"toInt128(id)", "toDecimal256(id, 3)", "[toNullable(id)]", "map(customer, [ts])", "(id, customer)", "toIPv4(id)", "toFixedString('ab', 2)", "CAST('a', 'Enum8(\\'a\\' = 1)')",
		"toDate32(ts)", "toUUID('00000000-0000-0000-0000-000000000001')", "toDateTime64(ts, 9, 'Asia/Seoul')", "[(id, toLowCardinality(customer))]", "(1.5, 2.5)::Point", "toBool(id)", "CAST(id, 'SimpleAggregateFunction(max, UInt32)')", "[toLowCardinality(id)]", "toBFloat16(id)", "'{\"a\":1}'::JSON", "id::Dynamic", "toIntervalDay(id)",
	} {
		r.write(fmt.Sprintf("models/m%d.sql", i), asTable, "SELECT "+e+" AS v FROM {{ ref('orders') }}")
	}
	r.threeDays()
	r.onceClean()
}

func TestViewGoesByTheProjectsZone(t *testing.T) {
	r := newRig(t, 1, "timezone: Asia/Seoul\n"+edit(shop, "end: 2026-06-04", "end: 2026-06-05"))
	r.write("models/late.sql", "SELECT count() AS n, min(toHour(toDateTime(toUnixTimestamp(ts)))) AS hour FROM {{ ref('orders') }} WHERE ts = toDateTime('2026-06-02 21:00:00')",
		"AND ts = CAST('2026-06-02 21:00:00' AS DateTime) AND ts = CAST('2026-06-02 21:00:00', 'Nullable(DateTime64(3))') AND ts = '2026-06-02 21:00:00'::timestamp",
		"AND toHour(fromUnixTimestamp(toUnixTimestamp(ts))) = 21")
	r.write("models/late_table.sql", asTable, "SELECT * FROM {{ ref('late') }}")
	r.threeDays()
	r.onceClean()
	r.expect("SELECT * FROM late_table", "1 21")
	r.expect("SELECT * FROM late", "1 21")
}

func TestRollingSummaryRollsOutAfterItsLastWindow(t *testing.T) {
	r := newRig(t, 1, edit(shop, "\nsummaries:", `
  refunds: {source: {files: {path: refunds.jsonl}}, time: ts, start: 2026-06-01, columns: {ts: DateTime, qty: UInt32}}
summaries:
  recent: {span: 2d, sql: SELECT sum(qty) AS qty FROM refunds}`))
	r.write("refunds.jsonl", `{"ts":"2026-06-01 12:00:00","qty":5}`)
	r.write("models/daily.sql", byWindow, "SELECT (SELECT sum(qty) FROM {{ ref('orders') }}) AS sold, (SELECT sum(qty) FROM {{ ref('recent') }}) AS refunded")
	r.threeDays()
	assert.Contains(t, r.problems(), "daily 2026-06-02: blocked: it reads recent, whose windows end with 2026-06-01")
	r.expect(byDay("sum(refunded)", "daily"), "1 5", "3 0")
}

func TestRepairedTableTakesItsReadersAlong(t *testing.T) {
	r := newRig(t, 1, shop)
	r.write("models/nightly.sql", "{{ config(materialized='table', schedule='0 3 1 1 *') }} SELECT sum(qty) AS qty FROM {{ ref('orders') }}")
	r.write("models/after.sql", asTable, "SELECT qty FROM {{ ref('nightly') }}")
	r.threeDays()
	r.onceClean()
	r.Send(0, order(4, 3, "ann", 8))
	r.Query("DROP TABLE nightly")
	require.Empty(t, r.once().Problems)
	r.expect("SELECT qty FROM after", r.Query("SELECT qty FROM nightly"))
}

func TestAddedSinkLeavesClosedWindowsOfOutsideTables(t *testing.T) {
	r := newRig(t, 1, shop)
	both := r.sinks
	r.sinks = fmt.Sprintf("{clickhouse: {url: %q}}", r.URL())
	r.define(shop)
	r.Database.Create().Query("CREATE TABLE rates ENGINE = Memory AS SELECT 1 AS rate")
	r.write("models/sources.yml", "sources: [{name: bank, database: "+r.Database.Name+", tables: [{name: rates}]}]")
	r.write("models/rated.sql", byWindow, "SELECT sum(qty) * (SELECT max(rate) FROM {{ source('bank', 'rates') }}) AS qty FROM {{ ref('orders') }}")
	r.write("models/after.sql", asTable, "SELECT sum(qty) AS qty FROM {{ ref('rated') }}")
	r.threeDays()
	r.onceClean()
	r.Query("INSERT INTO rates VALUES (10)")
	r.sinks = both
	r.define(shop)
	require.Empty(t, r.once().Problems)
	r.expect("SELECT sum(qty) FROM rated", "7")
}

func TestScheduledTableWaitsForTheFirstReading(t *testing.T) {
	r := newRig(t, 1, edit(shop, "{kafka: {topic: TOPIC}}", "{files: {path: orders.jsonl}}", "    end: 2026-06-04\n", ""))
	r.write("orders.jsonl", orders(1, 100_000, 1)...)
	r.write("models/nightly.sql", "{{ config(materialized='table', schedule='0 3 1 1 *') }} SELECT count() AS n FROM {{ ref('orders') }}")
	stop := r.live()
	r.await("SELECT qty FROM totals", "100000")
	r.await("SELECT n FROM nightly", "100000")
	require.NoError(t, stop())
}

func TestSummaryThatCannotBeRenderedForAWindowBlocksThatOne(t *testing.T) {
	r := newRig(t, 1, shop+`  odd: {engine: clickhouse, sql: "SELECT sum(qty) * {{ var('rates')[window_start[-1:]] }} AS n FROM orders"}
vars: {rates: {"0": 1, "1": 1, "2": 1, "4": 1, "5": 1, "6": 1, "7": 1, "8": 1, "9": 1}}
`)
	r.threeDays()
	assert.Contains(t, r.problems(), "odd 2026-06-03: blocked: ")
}

func TestEmptyReadingOfASnapshotIsAFailure(t *testing.T) {
	r := newRig(t, 1, edit(shop, "\nsummaries:", `
  customers: {source: {files: {path: customers.csv}}, time: none, key: [id], columns: {id: String, tier: String}}
summaries:`)+"snapshots: {tiers: {of: customers}}\n")
	r.write("customers.csv", "id,tier", "ann,new")
	r.onceClean()
	r.write("customers.csv", "id,tier", "")
	require.ErrorContains(t, r.tryOnce(), "it has no rows, as while it is being reloaded")
}

func TestOuterJoinsGiveNull(t *testing.T) {
	r := newRig(t, 1, shop)
	r.write("seeds/people.csv", "name,age", "ann,30", "cy,50")
	const ages = "SELECT customer, age FROM {{ ref('orders') }} LEFT JOIN {{ ref('people') }} ON customer = name"
	r.write("models/ages.sql", ages)
	r.write("models/mean.sql", asTable, "SELECT avg(age), count(age) FROM (", ages, "UNION ALL", ages, "SETTINGS max_threads = 1)")
	r.write("models/zeros.sql", asTable, "SELECT avg(age) AS own, (SELECT avg(age) FROM {{ ref('ages') }}) AS viewed FROM (", ages, ") SETTINGS join_use_nulls = 0")
	r.write("models/buys.sql", byWindow, "SELECT coalesce(old.customer, new.customer) AS customer, coalesce(old.n, 0) + coalesce(new.n, 0) AS n",
		"FROM {{ previous() }} AS old FULL JOIN (SELECT customer, count() AS n FROM {{ ref('orders') }} GROUP BY customer) AS new ON old.customer = new.customer")
	r.write("checks/known.sql", "{{ config(table='orders', severity='warn') }}", ages, "WHERE name IS NULL")
	r.Send(0, order(1, 1, "ann", 1), order(2, 2, "bob", 2))
	status := r.once()
	require.Empty(t, status.Problems)
	r.verifyClean()
	r.expect("SELECT * FROM ages ORDER BY customer", "ann 30", `bob \N`)
	r.expect("SELECT * FROM mean", "30 2")
	r.expect("SELECT * FROM zeros", "15 30")
	r.expect("SELECT customer, n FROM buys WHERE toDayOfMonth(window_start) = 3 ORDER BY customer", "ann 1", "bob 1")
	require.Len(t, status.Violations, 1)
	assert.Contains(t, fmt.Sprint(status.Violations[0].Sample), "bob")
}

func TestDenormalizedHasExactlyTheRowsOfAView(t *testing.T) {
	r := newRig(t, 1, shop+"denormalized: {wide: {fact: unbanned, join: {people: {on: {customer: name}, columns: [city]}}}}\n")
	r.write("seeds/people.csv", "name,city", "ann,Oslo")
	r.write("seeds/banned.csv", "who,why", "bob,fraud")
	r.write("models/unbanned.sql", "SELECT id, customer FROM {{ ref('orders') }} LEFT JOIN {{ ref('banned') }} ON customer = who WHERE why = '' SETTINGS join_use_nulls = 0")
	r.threeDays()
	r.onceClean()
	r.expect("SELECT count() FROM unbanned", "3")
	r.expect("SELECT count() FROM wide", "3")
}

func TestDenormalizedColumnNamedAsTheFacts(t *testing.T) {
	r := newRig(t, 1, shop+"denormalized: {wide: {fact: orders, join: {people: {on: {customer: name}, columns: [qty]}}}}\n")
	r.write("seeds/people.csv", "name,qty", "ann,100")
	r.threeDays()
	assert.Contains(t, r.problems(), "several of its tables have the column qty")
}

func TestFilteredLookbackIsNotRefused(t *testing.T) {
	r := newRig(t, 1, shop)
	r.write("models/a.sql", byWindow, "SELECT * FROM {{ ref('orders', lookback=1) }} WHERE toDate(ts) = toDate({{ window_start }})")
	r.write("models/b.sql", byWindow, "SELECT o.* FROM {{ ref('orders', lookback=1) }} AS o JOIN (SELECT id FROM {{ ref('orders') }}) AS own USING id")
	r.write("models/c.sql", byWindow, "SELECT window_start, sum(qty) AS qty FROM {{ ref('orders', lookback=1) }} GROUP BY 1 HAVING max(ts) >= {{ window_start }}")
	r.threeDays()
	assert.Empty(t, r.once().Problems)
}

func TestChangedStartOfACumulativeModelIsSwappedWhole(t *testing.T) {
	r := newRig(t, 1, shop)
	model := func(start string) {
		r.write("models/buys.sql", edit(cumulativeModel, "window='1d'", "start='"+start+"'", "FROM {{ ref('orders') }}",
			"FROM {{ ref('orders') }} WHERE NOT throwIf(qty = (SELECT max(qty) FROM {{ source('x', 'poison') }}))"))
	}
	r.Database.Create().Query("CREATE TABLE poison ENGINE = Memory AS SELECT 0 AS qty")
	r.write("models/sources.yml", "sources: [{name: x, database: "+r.Database.Name+", tables: [{name: poison}]}]")
	model("2026-06-01")
	r.threeDays()
	r.onceClean()
	r.Query("INSERT INTO poison VALUES (4)")
	model("2026-06-02")
	require.NotEmpty(t, r.once().Problems)
	r.expect(byDay("sum(buy_cnt)", "buys"), "1 1", "2 2", "3 3")
}

func TestDenormalizedFollowsAFactWithKeep(t *testing.T) {
	r := newRig(t, 1, edit(shop, "time: ts", "time: ts\n    keep: 1d")+"denormalized: {wide: {fact: orders, join: {people: {on: {customer: name}, columns: [city]}}}}\n")
	r.write("seeds/people.csv", "name,city", "ann,Oslo")
	r.threeDays()
	assert.Empty(t, r.once().Problems)
}

func TestWindowThatOutlivesItsInputIsFrozen(t *testing.T) {
	kept := edit(shop, "time: ts", "time: ts\n    keep: 2d")
	r := newRig(t, 1, edit(kept, "end: 2026-06-04", "end: 2026-06-03"))
	r.write("seeds/rates.csv", "rate", "1")
	r.write("models/daily.sql", byWindow, "SELECT sum(qty * rate) AS qty FROM {{ ref('orders') }} CROSS JOIN {{ ref('rates') }}")
	r.threeDays()
	r.onceClean()
	r.define(kept) // A day passes.
	r.onceClean()
	r.write("seeds/rates.csv", "rate", "1", "0")
	r.Send(0, order(4, 3, "ann", 8))
	r.onceClean()
	r.expect(byDay("sum(qty)", "daily"), "1 1", "2 2", "3 12")
	r.expect("SELECT state FROM _windrow_windows WHERE table = 'daily' ORDER BY window_start", "frozen", "closed", "closed")
}

func TestInterruptedChangeToFinerWindowsLeavesTheOldRows(t *testing.T) {
	r := newRig(t, 1, shop+"  sales: {window: 1mo, sql: SELECT sum(qty) AS qty FROM orders}\n")
	r.threeDays()
	r.onceClean()
	r.define(shop + "  sales: {sql: SELECT sum(qty) AS qty FROM orders}\n")
	ctx, interrupt := context.WithCancel(t.Context())
	r.fault = func(at moment) error {
		if at == (moment{beforeLoad, "sales", june(2)}) {
			interrupt()
		}
		return nil
	}
	require.ErrorIs(t, r.try(func(_ context.Context, e *engine.Engine) error {
		e.Parallel = 1
		return e.RunOnce(ctx)
	}), context.Canceled)
	r.expect("SELECT sum(qty) FROM sales", "7")
}

func TestCTEDoesNotCaptureARefOfAWindowModel(t *testing.T) {
	r := newRig(t, 1, shop)
	r.write("models/daily.sql", byWindow, `WITH orders AS (SELECT * FROM {{ ref('orders') }}), wider AS (SELECT * FROM {{ ref('orders', lookback=1) }})
SELECT (SELECT sum(qty) FROM orders) AS own, (SELECT sum(qty) FROM wider) AS two_days`)
	r.threeDays()
	r.onceClean()
	r.expect(byDay("sum(two_days)", "daily"), "1 1", "2 3", "3 6")
}

func TestWindowIsNotClosedBeforeItsSnapshotIs(t *testing.T) {
	r := newRig(t, 1, edit(shop, "\nsummaries:", edit(customers, "{files: {path: customers.jsonl}}", "{kafka: {topic: TOPIC}}", "time: at", "time: ts\n    lateness: 100000h", "id: String, at: DateTime, tier: String, note: Nullable(String)", "customer: String, ts: DateTime64(3), qty: UInt32"))+
		"snapshots: {last: {of: customers, key: [customer]}}\ndenormalized: {wide: {fact: orders, join: {last: {on: [customer], columns: {last_qty: qty}}}}}\n")
	r.threeDays()
	r.onceClean()
	r.expect("SELECT DISTINCT state FROM _windrow_windows WHERE table = 'customers'", "provisional")
	r.expect("SELECT DISTINCT state FROM _windrow_windows WHERE table = 'wide'", "provisional")
}

func TestChangedTableAndItsViewAreShownWhileAnotherIsStillBuilt(t *testing.T) {
	r := newRig(t, 1, shop)
	r.write("models/amounts.sql", asTable, "SELECT toFloat64(sum(qty) * 100) AS amount FROM {{ ref('orders') }}")
	r.write("models/dollars.sql", "SELECT amount / 100 AS dollars FROM {{ ref('amounts') }}")
	r.threeDays()
	r.onceClean()
	r.write("models/amounts.sql", asTable, "SELECT toFloat64(sum(qty)) AS amount FROM {{ ref('orders') }}")
	r.write("models/dollars.sql", "SELECT amount + 1 AS dollars FROM {{ ref('amounts') }}")
	r.write("seeds/slow.csv", "a", "1")
	release, done := make(chan struct{}), make(chan error)
	r.fault = func(at moment) error {
		if at.phase == beforeLoad && at.table == "slow" {
			<-release
		}
		return nil
	}
	go func() { done <- r.tryOnce() }()
	r.await("SELECT dollars FROM dollars", "8")
	close(release)
	require.NoError(t, <-done)
}

func TestDeclaredTypeNeverCutsOrWraps(t *testing.T) {
	r := newRig(t, 1, shop)
	var described []string
	cases := [][3]string{
		{"1999 / 100", "numeric(18, 2)", "19.99"},
		{"toNullable(0.125)", "Nullable(Decimal(4, 2))", "0.13"},
		{"toDecimal32(2, 2)", "integer", "2"},
		{"toLowCardinality('7')", "UInt8", "7"},
		{"toDateTime('2026-06-01 23:00:00')", "date", "2026-06-01"},
		{"toDate('2026-06-01')", "datetime", "2026-06-01 00:00:00"},
		{"toDateTime64('2026-06-01 00:00:00.123', 3)", "timestamp", "2026-06-01 00:00:00.123000"},
		{"1234567.89", "float", "1234567.89"},
		{"toDecimal64('0.70', 2) * 0.35", "Decimal(18, 2)", "0.25"},
		{"toDecimal64('20.00', 2) / (1 + 0.19)", "Decimal(18, 2)", "16.81"},
		{"toDecimal128('0.3149999999999999999', 19) + ignore(0.5)", "Decimal(18, 2)", "0.31"},
		{"1234567890123456.0", "Decimal(18, 2)", "1234567890123456"},
		{"NULL::Nullable(Int8)", "Nullable(Int64)", `\N`},
		{"[1]", "Array(Int64)", "[1]"},
		{"[19.99, 0.125]", "Array(Decimal(4, 2))", "[19.99,0.13]"},
		{"[[toDecimal64('0.70', 2) * 0.35, NULL], []]", "Array(Array(Nullable(Decimal(18, 2))))", "[[0.25,NULL],[]]"},
		{"map('a', [19.99])", "Map(String, Array(Decimal(4, 2)))", "{'a':[19.99]}"},
		{"[123456.78]", "Array(Decimal(4, 2))"},
		{"toDecimal32(1.5, 2)", "int"},
		{"123456.78", "Decimal(4, 2)"},
		{"toDate32('1950-01-01')", "date"},
		{"NULL::Nullable(String)", "text"},
		{"-1", "UInt8"},
		{"'9999-12-31'", "Date32"},
	}
	for i, c := range cases {
		r.write(fmt.Sprintf("models/m%d.sql", i), "{{ config(materialized='table', retries=0) }} SELECT materialize("+c[0]+") AS v")
		described = append(described, fmt.Sprintf("  - {name: m%d, columns: [{name: v, data_type: %q}]}", i, c[1]))
	}
	r.write("models/wrapped.sql", "{{ config(materialized='table', retries=0) }} SELECT materialize([300]) AS v")
	r.write("models/schema.yml", append([]string{"models:", "  - {name: wrapped, columns: [{name: v, data_type: Array(UInt8)}]}"}, described...)...)
	problems := r.problems()
	assert.Contains(t, problems, "cannot be safely converted into type UInt8")
	for i, c := range cases {
		if c[2] == "" {
			assert.Regexp(t, fmt.Sprintf("m%d: the last attempt failed: [^ ]+ at [^ ]+ a value of v does not fit its data_type", i), problems)
		} else {
			got, err := r.Try(fmt.Sprintf("SELECT v FROM m%d", i))
			assert.Equal(t, c[2], got, "%v: %v in %s", c, err, problems)
		}
	}
}

func TestWorkingTablesGoWithTheirSummary(t *testing.T) {
	r := newRig(t, 1, shop+"    engine: clickhouse\n")
	const working = "SELECT count() FROM system.tables WHERE database = currentDatabase() AND match(name, '^_windrow_(delta|state)')"
	r.threeDays()
	r.onceClean()
	r.expect(working, "2")
	r.define(shop)
	r.onceClean()
	r.expect(working, "0")
	r.expect(historyByDay, "1 1", "2 3", "3 7")
}
