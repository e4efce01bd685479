package engine

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"windrow/schemas"
)

// BenchmarkPlanning plans after each new record, with so many days of history.
func BenchmarkPlanning(b *testing.B) {
	for _, days := range []int{30, 365, 730, 3650} {
		l := newLedgerOnly(b, lakeOnly)
		l.now = l.now.AddDate(0, 0, days)
		l.stage(l.now)
		l.record(l.plan().Due, nil)
		l.reconcile()
		l.now = l.now.Add(time.Hour)
		for _, afresh := range []bool{false, true} {
			b.Run(fmt.Sprintf("days=%d/afresh=%t", days, afresh), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					l.record(l.plan().Due, nil)
					if l.stage(l.now); afresh {
						l.last = &lastPlan{}
					}
					b.StartTimer()
					l.plan()
				}
			})
		}
	}
}

// BenchmarkMinutes makes a first plan of so many windows, of which the last day's are kept, and says how much memory that takes and then holds.
func BenchmarkMinutes(b *testing.B) {
	files := map[string]string{schemas.ProjectFile: strings.NewReplacer(
		"lateness: 10m", "window: 1m, keep: 1d", "span: cumulative", "span: cumulative, keep: 1d", "span: 2d", "span: 10m, keep: 1d",
	).Replace(lakeOnly[schemas.ProjectFile])}
	l := newLedgerOnly(b, files)
	for _, windows := range []int{5_000, 50_000, 195_000} {
		for end := june(1, 0, windows); l.now.Before(end); {
			l.keepUp(min(end.Sub(l.now), 240*time.Hour), never)
		}
		l.settle(l.plan())
		for _, whole := range []bool{false, true} {
			b.Run(fmt.Sprintf("windows=%d/whole=%t", windows, whole), func(b *testing.B) {
				for b.Loop() {
					l.last = &lastPlan{whole: whole}
					before := liveHeap()
					peak := peakHeapOf(func() { l.plan() })
					b.ReportMetric(peak-before, "peak-MiB")
					b.ReportMetric(liveHeap()-before, "held-MiB")
				}
			})
		}
		l.last = &lastPlan{}
	}
}

func liveHeap() float64 {
	runtime.GC()
	return markedHeap()
}

// markedHeap is what the last collection found in use, in MiB.
func markedHeap() float64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64()) / (1 << 20)
}

func peakHeapOf(work func()) (peak float64) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		select {
		case <-done:
			return max(peak, liveHeap())
		case <-time.After(5 * time.Millisecond):
			peak = max(peak, markedHeap())
		}
	}
}
