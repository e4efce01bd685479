package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"windrow/internal/engine"
	"windrow/schemas"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("windrow_"+name, help, labels, nil)
}

var (
	projectActive = describe("project_active", "Whether this process has the project that the store is built from.")
	builderUp     = describe("builder_up", "Whether a living process holds the lease to build.")
	brokersUp     = describe("brokers_up", "Whether the brokers told how far each topic is behind.")
	problems      = describe("problems", "What needs someone's attention.")
	warnings      = describe("warnings", "What may need someone's attention.")

	lag       = describe("source_lag_offsets", "A topic's offsets that are not yet staged.", "stream", "source")
	watermark = describe("stream_watermark_timestamp_seconds", "The time that every source of a stream has passed.", "stream")
	staged    = describe("stream_staged_records", "The records that a stream has staged.", "stream")
	ledger    = describe("stream_ledger_records", "A stream's staged records by what became of them.", "stream", "term")

	windows       = describe("table_windows", "A table's windows by state.", "table", "state")
	tableProblems = describe("table_problems", "A table's blocked, failed and differing windows, and its sources that cannot be read.", "table", "owner")
	rows          = describe("table_rows", "The rows that a table has published.", "table")
	lastPublished = describe("table_last_published_timestamp_seconds", "When a window of the table was last published.", "table")
	lastFilled    = describe("table_last_filled_timestamp_seconds", "When a stream last staged records, or another table last published rows.", "table")
	overdue       = describe("table_overdue", "Whether a table that has a freshness has gone longer without new rows.", "table", "owner")
)

// gauges takes those of one scrape.
type gauges chan<- prometheus.Metric

func (g gauges) count(desc *prometheus.Desc, value int64, labels ...string) {
	g <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func (g gauges) flag(desc *prometheus.Desc, holds bool, labels ...string) {
	if holds {
		g.count(desc, 1, labels...)
	} else {
		g.count(desc, 0, labels...)
	}
}

// moment leaves out one that is not known, which a zero would pass off as 1970.
func (g gauges) moment(desc *prometheus.Desc, at *time.Time, labels ...string) {
	if at != nil {
		g.count(desc, at.Unix(), labels...)
	}
}

func (g gauges) ofProject(tables []*schemas.About, view *engine.Overview) {
	g.flag(projectActive, view.Active)
	g.flag(builderUp, view.Building)
	g.flag(brokersUp, view.LagError == "")
	g.count(problems, int64(len(view.Status.Problems)))
	g.count(warnings, int64(len(view.Status.Warnings)))
	for name, stream := range view.Status.Streams {
		g.ofStream(name, stream)
	}
	problemsOf := map[string]int64{}
	for _, problem := range view.Status.Problems {
		problemsOf[problem.Table]++
	}
	for _, table := range tables {
		status := view.Status.Tables[table.Name]
		for state, count := range status.Windows {
			g.count(windows, int64(count), table.Name, string(state))
		}
		g.count(tableProblems, problemsOf[table.Name], table.Name, table.Owner)
		g.count(rows, status.Rows, table.Name)
		g.moment(lastPublished, status.LastPublished, table.Name)
		g.moment(lastFilled, status.LastFilled, table.Name)
		if table.Freshness.Within > 0 {
			g.flag(overdue, view.Overdue[table.Name], table.Name, table.Owner)
		}
	}
}

func (g gauges) ofStream(name string, s *engine.StreamStatus) {
	g.moment(watermark, s.Watermark, name)
	g.count(staged, s.Staged, name)
	for _, term := range s.Terms() {
		g.count(ledger, term.Records, name, term.Name)
	}
	for _, source := range s.Sources {
		if source.Lag != nil {
			g.count(lag, *source.Lag, name, source.Name)
		}
	}
}
