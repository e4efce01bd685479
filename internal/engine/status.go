package engine

import (
	"context"
	"fmt"
	"time"
)

// Status is where a project stands.
type Status struct {
	Project string                   `json:"project"`
	Target  string                   `json:"target"`
	Streams map[string]*StreamStatus `json:"streams"`
	Tables  map[string]*TableStatus  `json:"tables"`
	// Problems lists what needs someone's attention.
	Problems []Problem `json:"problems"`
}

// StreamStatus accounts for each staged record (invariant 8): Staged is the sum of the terms after
// it, up to Pending, which are those that no build has read yet.
type StreamStatus struct {
	Topic string `json:"topic"`
	// Lag counts the offsets not yet staged. It is nil unless AddLag has asked the brokers.
	Lag *int64 `json:"lag"`
	// Watermark is the time that every partition has passed, or nil.
	Watermark *time.Time `json:"watermark"`

	Staged     int64 `json:"staged"`
	Accepted   int64 `json:"accepted"`
	Duplicates int64 `json:"duplicates"`
	Rejected   int64 `json:"rejected"`
	Tombstones int64 `json:"tombstones"`
	Filtered   int64 `json:"filtered"`
	OutOfRange int64 `json:"out_of_range"`
	Held       int64 `json:"held"`
	Pending    int64 `json:"pending"`

	// Conflicts counts the duplicates that differ from the record that won.
	Conflicts int64 `json:"conflicts"`
	// Gaps lists the offsets that Kafka had dropped before they could be staged.
	Gaps []Gap `json:"gaps"`

	next []int64
	// untimed counts the rejects that lie outside every window, where no build sees them.
	untimed int64
}

// Gap is a range of offsets, both ends included.
type Gap struct {
	Partition int32 `json:"partition"`
	From      int64 `json:"from"`
	To        int64 `json:"to"`
}

// TableStatus counts a table's windows by state.
type TableStatus struct {
	Windows map[State]int `json:"windows"`
	// First and Last are the starts of its first and last window, or empty.
	First         string     `json:"first"`
	Last          string     `json:"last"`
	Rows          int64      `json:"rows"`
	LastPublished *time.Time `json:"last_published"`
}

// Status reads the catalog, and no server.
func (e *Engine) Status(ctx context.Context) (*Status, error) {
	plan, err := e.Plan(ctx)
	if err != nil {
		return nil, err
	}
	status := &Status{
		Project: e.project.Name, Target: e.project.Target.Name,
		Streams: map[string]*StreamStatus{}, Tables: map[string]*TableStatus{}, Problems: plan.Problems(),
	}
	for _, table := range e.tables {
		if !table.Hidden() {
			status.Tables[table.Name] = plan.tableStatus(table)
		}
		if table.Summary != nil {
			continue
		}
		stream := plan.streamStatus(table)
		status.Streams[table.Name] = stream
		lost, err := e.catalog.Advances(ctx, table.Name, true)
		if err != nil {
			return nil, err
		}
		for _, gap := range lost {
			stream.Gaps = append(stream.Gaps, Gap{gap.Partition, gap.From, gap.To.Next - 1})
		}
		// Records without a time may lie outside every window, and so block none.
		if stream.Accepted+stream.Pending == 0 && stream.Rejected > stream.OutOfRange+stream.Held && table.Stream.MaxRejected.NeedsAccepted &&
			status.Tables[table.Name].Windows[Blocked] == 0 {
			status.Problems = append(status.Problems, Problem{Table: table.Name, Message: fmt.Sprintf(
				"%d records were rejected and none accepted; `windrow rejects` says why", stream.Rejected)})
		}
	}
	return status, nil
}

// AddLag asks the brokers how far each stream is behind.
func (e *Engine) AddLag(ctx context.Context, status *Status) error {
	for _, stream := range e.project.Streams {
		ends, err := e.sourceEnds(ctx, stream)
		if err != nil {
			return err
		}
		s := status.Streams[stream.Name]
		s.Lag = new(int64)
		for partition, end := range ends {
			if partition < len(s.next) {
				end -= s.next[partition]
			}
			*s.Lag += max(end, 0)
		}
	}
	return nil
}

func (p *Plan) streamStatus(table *Table) *StreamStatus {
	stream := table.Stream
	s := &StreamStatus{Topic: stream.Topic, Gaps: []Gap{}}
	for _, position := range p.snapshot.Positions[stream.Name] {
		s.next = append(s.next, position.Next)
	}
	if passed := watermark(p.snapshot.Positions[stream.Name]); passed > 0 {
		s.Watermark = new(time.Unix(passed, 0).In(stream.Grid.Zone))
	}
	for cell, raw := range p.snapshot.Raw {
		if cell.Table != stream.Name {
			continue
		}
		s.Staged += raw.Records
		if step := p.stepAt(table, cell.Start); step != nil {
			ledger := step.Ledger
			s.Accepted += ledger.Accepted
			s.Duplicates += ledger.Duplicates
			s.Rejected += ledger.Rejected
			s.Tombstones += ledger.Tombstones
			s.Conflicts += ledger.Conflicts
			s.Pending += raw.Records - ledger.Staged
			continue
		}
		// Only a record that has a time can be out of range, or early.
		s.untimed += raw.Untimed
		s.Rejected += raw.Untimed
		s.Tombstones += raw.Tombstones
		if timed := raw.Records - raw.Untimed - raw.Tombstones; stream.Start <= cell.Start && cell.Start < stream.End {
			s.Held += timed
		} else {
			s.OutOfRange += timed
		}
	}
	return s
}

func (p *Plan) tableStatus(table *Table) *TableStatus {
	status := &TableStatus{Windows: map[State]int{Closed: 0, Provisional: 0, Stale: 0, Blocked: 0}}
	for _, step := range p.Steps[table] {
		if !step.kept {
			continue
		}
		status.Windows[p.State(step)]++
		if status.Last = step.Label(); status.First == "" {
			status.First = status.Last
		}
		shown := p.shown(step)
		status.Rows += shown.Rows
		if !shown.At.IsZero() && (status.LastPublished == nil || shown.At.After(*status.LastPublished)) {
			status.LastPublished = new(shown.At.In(table.Grid.Zone))
		}
	}
	return status
}
