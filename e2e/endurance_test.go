package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"windrow/internal/engine"
	"windrow/internal/testbed"
)

// enduring is a live run that is fed without end, and a second process that plans beside it.
type enduring struct {
	*rig
	planner *engine.Engine
	sent    int
	// plans holds what each took, in milliseconds.
	plans []float64
}

// newEnduring gives the stream some settings, and each table a `keep` unless that is empty.
func newEnduring(b *testing.B, now func() time.Time, start time.Time, settings, keep string, watchEvery time.Duration) *enduring {
	b.Helper()
	project := edit(shop, "start: 2026-06-01\n    end: 2026-06-04", "key: [id]\n    start: "+start.UTC().Format("2006-01-02T15:04")+settings) + `
  weekly: {span: 7d, sql: SELECT uniqExact(customer) AS buyers FROM orders}
`
	if keep != "" {
		project = edit(project, "key: [id]", "key: [id]\n    keep: "+keep, "span: cumulative", "span: cumulative\n    keep: "+keep, "span: 7d", "span: 7d, keep: "+keep)
	}
	r := &enduring{rig: newSerialRig(b, 1, project)}
	r.now, r.archivesAsUsual = now, true
	e, err := r.open()
	require.NoError(b, err)
	e.Log, e.WatchEvery = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})), watchEvery
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- e.Run(ctx) }()
	r.planner, err = r.open()
	require.NoError(b, err)
	b.Cleanup(func() {
		stop()
		require.NoError(b, <-ended)
		_, _ = e.Close(), r.planner.Close()
	})
	fmt.Println("windows  events     heap MiB  resident MiB  files a window  plan ms")
	return r
}

// feed sends some events, by 1,000 customers.
func (r *enduring) feed(at time.Time, events int) {
	batch := make([]string, events)
	for i := range batch {
		r.sent++
		batch[i] = fmt.Sprintf(`{"id":%d,"ts":%q,"customer":"c%d","qty":1}`, r.sent, at.UTC().Format(time.RFC3339), r.sent*7919%1000)
	}
	r.Send(0, batch...)
}

// catchUp waits until all is published, and has the broker, which is in this process, let go of it.
func (r *enduring) catchUp() *engine.Plan {
	r.await(totalQty, fmt.Sprint(r.sent))
	r.Expire(0, int64(r.sent))
	began := time.Now()
	plan, err := r.planner.Recent(r.t.Context())
	require.NoError(r.t, err)
	r.plans = append(r.plans, time.Since(began).Seconds()*1000)
	return plan
}

func (r *enduring) report() {
	r.catchUp()
	whole, err := r.planner.Plan(r.t.Context())
	require.NoError(r.t, err)
	windows := 0
	for _, steps := range whole.Steps {
		windows = max(windows, len(steps))
	}
	verdict, err := r.planner.Verify(r.t.Context(), days(0, 0))
	require.NoError(r.t, err)
	require.Empty(r.t, verdict.Problems())
	staged := verdict.Checks[0].Checked - len(r.stored("folds/*/*"))
	heap, resident := r.memoryInUse()
	fmt.Printf("%7d  %9d  %8.1f  %12.1f  %14.1f  %7.1f\n", windows, r.sent, heap, resident, float64(staged)/float64(windows), median(r.plans))
	r.plans = nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// memoryInUse is in MiB, and leaves out mapped files. It is sampled several times, as a checkpoint or a build may be under way.
func (r *enduring) memoryInUse() (heap, resident float64) {
	process, err := procfs.Self()
	require.NoError(r.t, err)
	var heaps, residents []float64
	for range 5 {
		time.Sleep(300 * time.Millisecond)
		runtime.GC()
		debug.FreeOSMemory() // Pools are emptied by the second collection.
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		status, err := process.NewStatus()
		require.NoError(r.t, err)
		heaps, residents = append(heaps, float64(memory.HeapAlloc)/(1<<20)), append(residents, float64(status.RssAnon)/(1<<20))
	}
	return median(heaps), median(residents)
}

// BenchmarkTwoYears goes through 730 days on a clock of its own, with six batches a day.
func BenchmarkTwoYears(b *testing.B) {
	b.Run("keeping all", func(b *testing.B) { passTwoYears(b, "") })
	b.Run("keeping a month", func(b *testing.B) { passTwoYears(b, "30d") })
}

func passTwoYears(b *testing.B, keep string) {
	b.Helper()
	const days, batches = 730, 6
	start := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -days)
	var behind atomic.Int64
	behind.Store(int64(time.Since(start)))
	now := func() time.Time { return time.Now().Add(-time.Duration(behind.Load())) }
	r := newEnduring(b, now, start, "", keep, time.Second)
	for day := 1; day <= days; day++ {
		for range batches {
			r.feed(now(), 50)
			testbed.Eventually(b, "it is staged", func() bool { return r.staged() == r.sent })
		}
		testbed.Eventually(b, "the builder rests", func() bool { return len(r.catchUp().Due) == 0 })
		if day == 30 || day%(days/5) == 0 {
			r.report()
		}
		behind.Add(int64(-24 * time.Hour))
	}
}

func (r *enduring) staged() int {
	status, err := r.planner.Status(r.t.Context())
	require.NoError(r.t, err)
	return int(status.Streams["orders"].Staged)
}

// BenchmarkSoak runs for 20 minutes on the real clock, at 1,000 events a second into windows of a minute.
func BenchmarkSoak(b *testing.B) {
	began := time.Now()
	r := newEnduring(b, time.Now, began.Truncate(time.Minute), "\n    window: 1m\n    refresh: 5s", "", 10*time.Second)
	for second := 1; second <= 20*60; second++ {
		time.Sleep(time.Until(began.Add(time.Duration(second) * time.Second)))
		if r.feed(time.Now(), 1000); second%240 == 0 {
			r.report()
		} else if second%20 == 0 {
			r.catchUp()
		}
	}
}
