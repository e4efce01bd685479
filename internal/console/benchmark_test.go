package console

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"windrow/internal/catalog"
	"windrow/internal/clock"
	"windrow/internal/engine"
	"windrow/sinks"
	"windrow/stage"
)

// largeProject has 100 tables of 2,000 days: a stream, and layers of nine models that each read two of the layer before.
func largeProject() map[string]string {
	const width, models = 9, 99
	files := map[string]string{"windrow.yml": `
name: large
targets: {dev: {sinks: {clickhouse: {url: "CLICKHOUSE"}}}}
streams:
  events: {source: {files: {path: "in/*"}}, time: ts, start: 2020-01-01, end: 2025-06-23, columns: {ts: DateTime, n: UInt64}}
`}
	for i := range models {
		from := "{{ ref('events') }}"
		if layer := i / width * width; layer > 0 {
			from = fmt.Sprintf("(SELECT n FROM {{ ref('m%d') }} UNION ALL SELECT n FROM {{ ref('m%d') }})", i-width, layer-width+(i+2)%width)
		}
		files[fmt.Sprintf("models/m%d.sql", i)] = "{{ config(materialized='window') }} SELECT sum(n) AS n FROM " + from
	}
	return files
}

// pretendBuilt records every window as published, and attempts on the newest. It returns what records one more.
func (r *rig) pretendBuilt() (attempt func(*engine.Step), newest *engine.Step) {
	ctx := r.t.Context()
	_, err := r.engine.Apply(ctx, engine.Consent{})
	require.NoError(r.t, err)
	plan, err := r.engine.Plan(ctx)
	require.NoError(r.t, err)
	c, err := catalog.Open(ctx, catalog.Place{Store: stage.NewStore(r.project.Target.Store), Owner: r.project.FullName()})
	require.NoError(r.t, err)
	r.t.Cleanup(func() { assert.NoError(r.t, c.Close()) })
	lease, err := c.Acquire(ctx, r.project.Definition(), time.Now())
	require.NoError(r.t, err)
	attempt = func(step *engine.Step) {
		a, err := lease.Begin(ctx, catalog.Cell{Table: step.Table.Name, Start: step.Window.Start}, engine.NewWindow, "", time.Now())
		a.Finished, a.Final = time.Now(), true
		assert.NoError(r.t, errors.Join(err, lease.Finish(ctx, a, nil)))
	}
	published := map[catalog.Slot]catalog.Publication{}
	for table, steps := range plan.Steps {
		require.Len(r.t, steps, 2000)
		publication := catalog.Publication{Layout: table.Sink.Layout(), Rows: 1000, Closed: true, At: time.Now()}
		for i, step := range steps {
			cell := catalog.Cell{Table: table.Name, Start: step.Window.Start}
			publication.Fingerprint, newest = step.Fingerprint, step
			if published[catalog.Slot{Cell: cell, Place: sinks.ClickHouseName}] = publication; table.Stream != nil {
				published[catalog.Slot{Cell: cell, Place: "store"}] = publication
			}
			if i >= len(steps)-20 {
				attempt(step)
			}
		}
	}
	require.NoError(r.t, lease.Record(ctx, published))
	return attempt, newest
}

// BenchmarkPages asks for each page while the catalog keeps changing, so that plans are made anew all along.
func BenchmarkPages(b *testing.B) {
	r := newRig(b, largeProject())
	attempt, newest := r.pretendBuilt()
	began := time.Now()
	overview := api[overviewPage](r.serve(Options{}), "overview")
	first := time.Since(began)
	require.Len(b, overview.Tables, 100)
	require.Zero(b, overview.Due)
	r.get("metrics") // It has a first plan of its own.

	var changing sync.WaitGroup
	defer changing.Wait()
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	changing.Go(func() {
		for clock.Pause(ctx, 200*time.Millisecond) {
			attempt(newest)
		}
	})
	for _, page := range []string{
		"overview", "grid", "grid?table=m50&window=2022-01-01", "rebuild?table=events&window=2022-01-01", "rebuild?table=events",
		"timeline", "lineage", "catalog", "table?table=m50", "quality", "metrics",
	} {
		b.Run(strings.NewReplacer("?", ",", "&", ",").Replace(page), func(b *testing.B) {
			var slowest time.Duration
			for b.Loop() {
				began := time.Now()
				r.get(page)
				slowest = max(slowest, time.Since(began))
			}
			b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
			if page == "overview" {
				b.ReportMetric(float64(first.Milliseconds()), "first-ms")
			}
		})
	}
}
