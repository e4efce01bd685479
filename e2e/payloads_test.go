package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestSpellingsOfOneInstant(t *testing.T) {
	r := newRig(t, 1, edit(shop, "2026-06-01", "2025-01-07", "2026-06-04", "2025-01-08"))
	for _, ts := range []string{`"2025-01-07T07:44:41.542Z"`, `"2025-01-07T13:14:41.542+05:30"`, `"2025-01-07 07:44:41.542"`, `1736235881542`, `1736235881.542`} {
		r.Send(0, `{"id":1,"ts":`+ts+`,"customer":"ann","qty":1}`)
	}
	r.onceClean()
	r.expect("SELECT toUnixTimestamp64Milli(ts), count() FROM orders GROUP BY ts", "1736235881542 5")
}

func TestRecordsWithoutATimeAreRejects(t *testing.T) {
	for name, sentAt := range map[string]time.Time{"inside the range": time.Unix(june(2), 0), "after the end": time.Now()} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1, shop)
			for _, ts := range []string{``, `"ts":null,`, `"ts":"",`} {
				r.SendRecords(&kgo.Record{Timestamp: sentAt, Value: []byte(`{"id":1,` + ts + `"customer":"ann","qty":1}`)})
			}
			require.Len(t, r.once().Problems, 1, "rejects and nothing else are a failure")
			r.Send(0, order(1, 2, "ann", 1))
			assert.EqualValues(t, 3, r.onceClean().Rejected)
			assert.Equal(t, []string{
				"ts: missing, and the column is not Nullable", "ts: null, and the column is not Nullable",
				`ts: "" is not a time like 2026-06-01T12:00:00Z, or Unix time for DateTime64(3, 'UTC')`,
			}, r.rejects())
			r.expect("SELECT toDate(min(window_start)) FROM _windrow_windows", "2026-06-01")
		})
	}
}

func TestDecimalsAreExact(t *testing.T) {
	r := newRig(t, 1, edit(shop, "qty: UInt32", "qty: Decimal(18,6)"))
	for _, qty := range []string{`16.4`, `"16.4"`, `1.64e1`} {
		r.Send(0, strings.Replace(order(1, 1, "ann", 7), `:7}`, ":"+qty+"}", 1))
	}
	r.onceClean()
	r.expect("SELECT qty, toTypeName(qty) FROM totals", "49.2 Decimal(38, 6)")
}

func TestLargeIntegersAreExact(t *testing.T) {
	r := newRig(t, 1, edit(shop, "customer: String", "customer: Int64"))
	for _, customer := range []string{"9007199254740992", "9007199254740993", "9223372036854775808"} {
		r.Send(0, `{"id":1,"ts":"2026-06-01","other":123456789012345678901234567,"customer":`+customer+`,"qty":1}`)
	}
	r.onceClean()
	r.expect("SELECT customer, qty FROM totals ORDER BY customer", "9007199254740992 1", "9007199254740993 1")
	assert.Equal(t, []string{`customer: "9223372036854775808" is out of range for Int64`}, r.rejects())
}

func TestBrokenRecordsLeaveTheirNeighboursAlone(t *testing.T) {
	r := newRig(t, 1, shop)
	var records []*kgo.Record
	for _, event := range orders(1, 1000, 1) {
		records = append(records, kgo.StringRecord(event))
	}
	records[100].Value = records[100].Value[:45]
	records[500].Value = []byte(strings.Replace(order(501, 1, "ann", 1), "ann", `a\u12`, 1))
	records[900].Value = nil
	r.SendRecords(records...)
	ledger := r.onceClean()
	assert.Equal(t, []int64{1000, 997, 2, 1}, []int64{ledger.Staged, ledger.Accepted, ledger.Rejected, ledger.Tombstones})
	r.expect("SELECT count(), countIf(id IN (101, 501, 901)) FROM orders", "997 0")
}

func TestFieldDeclaredLaterComesFromRaw(t *testing.T) {
	r := newRig(t, 1, shop)
	for id, event := range orders(1, 100, 1) {
		if id%2 == 0 {
			event = strings.Replace(event, "}", `,"coupon":{"code":"SUMMER"}}`, 1)
		}
		r.Send(0, event)
	}
	r.onceClean()
	r.Expire(0, 100)
	r.define(edit(shop, "qty: UInt32", "qty: UInt32\n      coupon: {type: Nullable(String), path: coupon.code}"))
	r.onceClean()
	r.expect("SELECT coupon, count() FROM orders GROUP BY coupon ORDER BY coupon", "SUMMER 50", `\N 50`)
}

func TestDuplicatesGoByPositionOrVersion(t *testing.T) {
	keyed := edit(shop, "time: ts", "time: ts\n    key: [id]")
	r := newRig(t, 2, keyed)
	r.Send(1, order(1, 1, "second partition", 9), order(2, 1, "same", 1), order(3, 1, "tie, later", 5))
	r.onceClean()
	r.Send(0, order(1, 1, "first partition", 1), order(1, 1, "later offset", 2), order(2, 1, "same", 1), order(3, 1, "tie, earlier", 5), order(2, 2, "other day", 1))
	ledger := r.onceClean()
	assert.Equal(t, []int64{4, 4, 3}, []int64{ledger.Accepted, ledger.Duplicates, ledger.Conflicts})
	r.expect("SELECT customer FROM orders ORDER BY ts, id", "first partition", "same", "tie, earlier", "other day")
	assert.Contains(t, r.verify().Notes, "orders: 1 keys have an event in more than one window, where they are not duplicates")

	r.define(edit(keyed, "key: [id]", "key: [id]\n    version: qty"))
	assert.Zero(t, r.onceClean().Conflicts)
	r.expect("SELECT customer FROM orders ORDER BY ts, id", "second partition", "same", "tie, later", "other day")
}

func TestTooManyRejectsBlockAWindowAndWhatFollows(t *testing.T) {
	r := newRig(t, 1, shop)
	r.Send(0, order(1, 1, "ann", 1), order(2, 2, "ann", 1), order(3, 3, "ann", 1))
	r.onceClean()
	for id := range 101 {
		r.Send(0, order(id, 2, "ann", -1))
	}
	r.Send(0, order(4, 2, "ann", 1), order(5, 3, "ann", 1))
	problems := r.once().Problems
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0].String(), `orders 2026-06-02: blocked: 101 of 103 records rejected, the first at partition 0 offset 3: qty: "-1" is out of range`)
	r.expect("SELECT toDayOfMonth(ts), count() FROM orders GROUP BY 1 ORDER BY 1", "1 1", "2 1", "3 2")
	r.expect(historyByDay, "1 1", "2 2", "3 3")
	r.expect("SELECT table, state, rejects FROM _windrow_windows ORDER BY table, window_start",
		"orders closed 0", "orders blocked 101", "orders closed 0", "totals closed 0", "totals blocked 101", "totals blocked 0")
	r.once()
	assert.Len(t, r.attempts("orders", "2026-06-02"), 2, "a blocked window is not tried again in vain")

	r.define(edit(shop, "time: ts", "time: ts\n    max_rejected: 101"))
	r.onceClean()
	r.expect(historyByDay, "1 1", "2 3", "3 5")

	r.define(edit(shop, "qty: UInt32", "qty: Int32"))
	assert.Zero(t, r.onceClean().Rejected)
	r.expect("SELECT qty FROM totals", "-96")
}

func TestUsersTextStaysText(t *testing.T) {
	const name, note = "it's ? {a:b} \\ \"수량\"", "'); DROP TABLE x; -- ? {a:b} \\ `"
	for _, protocol := range []string{"http", "native"} {
		t.Run(protocol, func(t *testing.T) {
			r := newRig(t, 1, shop)
			if protocol == "native" {
				r.sinks = fmt.Sprintf("{clickhouse: {url: 'clickhouse://%s/%s'}, parquet: {path: lake}}", r.NativeAddr, r.Database.Name)
			}
			r.define(edit(shop, "qty: UInt32", fmt.Sprintf("qty: UInt32\n      %q: {type: String, path: customer, description: %q}", name+"`", note),
				"  totals:", fmt.Sprintf("  합계:\n    description: %q", note),
				"sql: SELECT customer, sum(qty) AS qty FROM orders", "sql: SELECT customer, sum(qty) AS `a ? {b:c}` FROM orders WHERE customer != 'it''s ? {a:b} \\\\'"))
			r.Send(0, order(1, 1, note, 1), order(2, 1, `it's ? {a:b} \`, 1))
			r.onceClean()
			r.expect("SELECT customer, `a ? {b:c}` FROM `합계`", note+" 1")
			r.expect("SELECT name, comment FROM system.columns WHERE database = currentDatabase() AND table = 'orders' AND position = 5", name+"` "+note)
			assert.Contains(t, r.Query("SELECT comment FROM system.tables WHERE database = currentDatabase() AND name = '합계'"), note)
		})
	}
}
