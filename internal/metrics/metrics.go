// Package metrics tells Prometheus what `windrow status` tells people, and how builds have fared.
package metrics

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"windrow/internal/catalog"
	"windrow/internal/engine"
	"windrow/schemas"
)

// patience is well within Prometheus's usual timeout.
const patience = 5 * time.Second

// Exporter serves the metrics. They come from the store, so each process that shares one has the same.
type Exporter struct {
	observer *engine.Observer
	tables   []*schemas.About
	labels   prometheus.Labels

	mutex     sync.Mutex
	attempts  *engine.AttemptFeed
	durations *prometheus.HistogramVec
	failures  *prometheus.CounterVec
}

// New counts the builds from now on.
func New(ctx context.Context, project *schemas.Project, e *engine.Engine, observer *engine.Observer) (*Exporter, error) {
	attempts, err := e.FollowAttempts(ctx)
	x := &Exporter{
		observer: observer, tables: project.Tables(), labels: prometheus.Labels{"project": project.Name, "target": project.Target.Name}, attempts: attempts,
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "windrow_build_duration_seconds", Help: "How long each attempt to build a window took.", Buckets: prometheus.ExponentialBuckets(0.025, 4, 9),
		}, []string{"table"}),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "windrow_build_failures_total", Help: "Attempts to build a window that failed or were interrupted.",
		}, []string{"table"}),
	}
	for _, table := range x.tables {
		x.failures.WithLabelValues(table.Name) // Else increase() would miss the first failure.
	}
	return x, err
}

func (x *Exporter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	view, err := x.observer.Overview(r.Context(), patience)
	if err == nil {
		err = x.countAttempts(r.Context())
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	prometheus.WrapRegistererWith(x.labels, registry).MustRegister(x.durations, x.failures,
		prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) { gauges(metrics).ofProject(x.tables, view) }))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

func (x *Exporter) countAttempts(ctx context.Context) error {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	return x.attempts.Drain(ctx, func(a catalog.Attempt) {
		table, _, _ := strings.Cut(a.Table, ".") // A working table counts for the one that it serves.
		if a.Error != "" {
			x.failures.WithLabelValues(table).Inc()
		}
		if !a.Finished.IsZero() {
			x.durations.WithLabelValues(table).Observe(a.Took().Seconds())
		}
	})
}
