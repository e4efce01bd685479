package engine

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"windrow/internal/catalog"
	"windrow/internal/testbed"
	"windrow/stage"
)

const shop = `
streams:
  orders: {source: {kafka: {topic: t}}, time: ts, start: 2026-06-01, lateness: 10m, columns: {ts: DateTime, qty: UInt8}}
summaries:
  total: {span: cumulative, sql: SELECT sum(qty) AS qty FROM orders}
  recent: {span: 2d, sql: SELECT max(qty) AS qty FROM orders}
`

// model stands in for the catalog and the clock, so that plans can be stepped through.
type model struct {
	tables   []*Table
	snapshot *catalog.Snapshot
	now      time.Time
	pace     *pace
}

func june(day, hour, minute int) time.Time {
	return time.Date(2026, 6, day, hour, minute, 0, 0, time.UTC)
}

func newModel(t *testing.T, now time.Time) *model {
	t.Helper()
	m := &model{
		tables: Tables(testbed.LoadProject(t, shop), []string{"sink"}), pace: newPace(time.Second),
		snapshot: &catalog.Snapshot{},
	}
	m.advance(now)
	return m
}

// advance moves the clock, and the watermark with it.
func (m *model) advance(now time.Time) {
	feed := stage.Feed{Source: "t", Filing: m.tables[0].Stream.Sources[0].Filing(), Positions: []stage.Position{{Watermark: now.Unix()}}}
	m.now, m.snapshot.Feeds = now, map[string][]stage.Feed{"orders": {feed}}
}

func (m *model) stage(day int) {
	cell := catalog.Cell{Table: "orders", Start: june(day, 0, 0).Unix()}
	m.snapshot.Raw = m.snapshot.Raw.With(map[catalog.Cell]*[]catalog.Share{cell: {{Records: rawOf(m.snapshot.Raw.At(cell)).Records + 1}}})
}

func (m *model) publish(slot catalog.Slot, publication catalog.Publication) {
	m.snapshot.Published = m.snapshot.Published.With(map[catalog.Slot]*catalog.Publication{slot: &publication})
}

// round pretends to build what is chosen, each step taking so long, and names the declared ones.
func (m *model) round(each time.Duration, failing string) string {
	r := &round{plan: NewPlan(m.tables, m.snapshot, m.now), outcomes: map[*Step]*outcome{}}
	var built []string
	for _, step := range m.pace.choose(r.plan) {
		name := fmt.Sprint(step.Table.Name, time.Unix(step.Window.Start, 0).UTC().Day())
		o := &outcome{tried: true, busy: each, attempt: catalog.Attempt{Try: 3, Started: m.now, Finished: m.now.Add(each)}}
		r.outcomes[step], m.now = o, o.attempt.Finished
		if name == failing {
			o.err = errors.New("failed")
			break
		}
		for _, place := range step.Places {
			m.publish(step.slot(place), catalog.Publication{
				Fingerprint: step.Fingerprint, Definition: step.definition, Layout: step.Table.layout, Closed: step.Closed,
			})
		}
		if !step.Table.Hidden() {
			built = append(built, name)
		}
	}
	m.pace.record(r, m.now)
	return strings.Join(built, " ")
}

func TestLateRecordReachesOnlyTheWindowsThatCoverIt(t *testing.T) {
	m := newModel(t, june(5, 12, 0))
	m.round(0, "")
	assert.Empty(t, m.round(0, ""))
	m.stage(2)
	assert.Equal(t, "orders2 recent2 recent3 total2 total3 total4 total5", m.round(0, ""))
}

func TestLateRecordReachesTheNewestTotalBeforeTheHistory(t *testing.T) {
	m := newModel(t, june(6, 12, 0))
	m.round(0, "")
	m.stage(2)
	var inputs []string
	for _, input := range NewPlan(m.tables, m.snapshot, m.now).Steps[tableNamed(m.tables, "total")][5].inputs {
		inputs = append(inputs, input.Table.Name+input.Label()[9:])
	}
	assert.Equal(t, "total1 total.delta2 total.delta3 total.delta4 total.delta5 total.delta6", strings.Join(inputs, " "))
}

func TestClosingChangesAStateAndNoFingerprint(t *testing.T) {
	m := newModel(t, june(2, 0, 9))
	m.round(0, "")
	state := func() State {
		plan := NewPlan(m.tables, m.snapshot, m.now)
		return plan.State(plan.Steps[m.tables[0]][0])
	}
	assert.Equal(t, Provisional, state())
	m.advance(june(2, 0, 10))
	assert.Equal(t, Closed, state())
	assert.Empty(t, m.round(0, ""))
}

func TestNewRecordsWaitForTheRefreshUnlessTheirWindowCloses(t *testing.T) {
	m := newModel(t, june(2, 0, 8))
	m.round(0, "")
	for _, step := range []struct {
		at    time.Time
		built bool
	}{
		{june(2, 0, 8), true},
		{june(2, 0, 8).Add(59 * time.Second), false},
		{june(2, 0, 9).Add(30 * time.Second), true},
		{june(2, 0, 10), true}, // It has just closed.
		{june(2, 0, 10).Add(time.Second), false},
	} {
		m.advance(step.at)
		m.stage(1)
		assert.Equal(t, step.built, m.round(0, "") != "", step.at)
	}
	assert.Equal(t, june(2, 0, 11), m.pace.wakeAt)
}

func TestSlowRefreshesRestHalfAsLongAsTheyTook(t *testing.T) {
	m := newModel(t, june(1, 12, 0))
	m.round(0, "")
	m.stage(1)
	assert.Equal(t, "orders1 recent1 total1", m.round(time.Minute, ""))
	m.stage(1)
	assert.Empty(t, m.round(0, ""))
	assert.Equal(t, june(1, 12, 7).Add(30*time.Second), m.pace.wakeAt, "five steps of a minute, and half as long again")
}

func TestFailedStepBacksOffWithItsDependentsAlone(t *testing.T) {
	m := newModel(t, june(3, 12, 0))
	assert.Equal(t, "orders1", m.round(0, "orders2"))
	assert.Equal(t, "orders3 recent1 total1", m.round(0, ""))
	assert.Equal(t, m.now.Add(4*time.Second), m.pace.wakeAt)
	m.advance(m.pace.wakeAt)
	assert.Equal(t, "orders2 recent2 recent3 total2 total3", m.round(0, ""))
}

func TestWindowsAheadOfABacklogAreNotPublishedEmpty(t *testing.T) {
	m := newModel(t, june(2, 12, 0))
	m.now = june(9, 0, 0)
	assert.Equal(t, "orders1 orders2 recent1 recent2 total1 total2", m.round(0, ""))
}

func TestOpenWindowsGoFirstAndShareOneDecode(t *testing.T) {
	m := newModel(t, june(3, 12, 0))
	r := &round{builder: &builder{Engine: &Engine{}}, outcomes: map[*Step]*outcome{}}
	var decodes []string
	for _, j := range r.schedule(NewPlan(m.tables, m.snapshot, m.now).Due) {
		if j.waiting == 0 {
			decodes = append(decodes, fmt.Sprint(j.steps[0].Label(), " ", len(j.steps)))
		}
	}
	assert.Equal(t, []string{"2026-06-03 3", "2026-06-01 3", "2026-06-02 3"}, decodes)
}

func TestWhatABlockedWindowHoldsBackIsNotUrgent(t *testing.T) {
	m := newModel(t, june(1, 12, 0))
	m.publish(catalog.Slot{Table: "orders", Start: june(1, 0, 0).Unix(), Place: inStore}, catalog.Publication{
		Fingerprint: "of fewer records", Definition: m.tables[0].lineage,
	})
	m.pace.restUntil["orders"] = june(1, 12, 1)
	assert.Empty(t, m.round(0, ""))
}
