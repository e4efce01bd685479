package e2e

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"windrow/internal/engine"
	"windrow/internal/testbed"
)

func TestArchivedWindowsAreStillShownReadRepairedAndRebuilt(t *testing.T) {
	r := newRig(t, 1, edit(shop, "time: ts", "time: ts\n    window: 1h"))
	var ahead atomic.Int64
	r.archivesAsUsual, r.now = true, func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	r.write("models/overall.sql", "{{ config(materialized='table') }} SELECT sum(qty) AS qty FROM {{ ref('orders') }}")
	r.Send(0, order(1, 1, "ann", 1), order(2, 2, "ann", 2), order(3, 2, "ann", -1), order(4, 3, "ann", 4))
	before := r.once()
	for table, steps := range ask(r, (*engine.Engine).Recent).Steps {
		require.Less(t, len(steps), 40, "of the 72 windows of %s", table.Name)
	}
	assert.Equal(t, ask(r, (*engine.Engine).View).Status, before)

	stop := r.live()
	r.Send(0, `{"id":5,"ts":"2026-06-03T23:30:00Z","customer":"ann","qty":8}`)
	r.await("SELECT qty FROM overall", "15")
	r.await("SELECT count(), sum(rows), sum(rejects) FROM _windrow_windows WHERE table = 'orders' AND state = 'closed'", "72 4 1")

	r.Query("ALTER TABLE orders UPDATE qty = 99 WHERE id = 1 SETTINGS mutations_sync = 1")
	testbed.Eventually(t, "an inspection puts the row right", func() bool {
		ahead.Add(int64(time.Second))
		return r.Query("SELECT qty FROM orders WHERE id = 1") == "1"
	})
	r.Send(0, order(6, 1, "ann", 16))
	r.await("SELECT countIf(qty = 17), max(qty) FROM totals_history", fmt.Sprint(24, " ", 31))
	require.NoError(t, r.try(func(ctx context.Context, e *engine.Engine) error { return e.Wait(ctx, "orders", new(june(1)), false) }))
	require.NoError(t, stop())
	r.onceClean()
}
