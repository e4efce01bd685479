package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"windrow/compact"
	"windrow/ingest"
	"windrow/schemas"
	"windrow/stage"
)

// Status is where a project stands.
type Status struct {
	Project string                   `json:"project"`
	Target  string                   `json:"target"`
	Streams map[string]*StreamStatus `json:"streams"`
	Tables  map[string]*TableStatus  `json:"tables"`
	// Removed lists the tables that are still there, although the project no longer has them.
	Removed []Leftover `json:"removed"`
	// Problems lists what needs someone's attention, and Warnings what may.
	Problems []Problem `json:"problems"`
	Warnings []Problem `json:"warnings"`
	// Violations lists the checks that windows failed when they were last built, with failing rows.
	Violations []WindowViolation `json:"violations"`
}

// StreamStatus accounts for each staged record (invariant 8), in the terms of Counts and two more.
type StreamStatus struct {
	// Topic joins the stream's topics with commas, and Lag adds up theirs.
	Topic string `json:"topic"`
	Lag   *int64 `json:"lag"`
	// Watermark is the time that every source has passed, or nil.
	Watermark *time.Time `json:"watermark"`

	compact.Counts
	// Held records wait for a window in the future, and Pending ones for a build to read them.
	Held    int64 `json:"held"`
	Pending int64 `json:"pending"`

	// Undeclared lists fields that events have, and that no column reads.
	Undeclared []string `json:"undeclared"`
	// Gaps lists the offsets that Kafka had dropped before they could be staged.
	Gaps    []Gap           `json:"gaps"`
	Sources []*SourceStatus `json:"sources"`

	// unpicked names the files and databases, beside other sources, of which `where` picks nothing.
	unpicked []string
	untimed  map[int64]int64
}

// SourceStatus is how far one source has been read.
type SourceStatus struct {
	Name    string `json:"name"`
	Retired bool   `json:"retired"`
	Staged  int64  `json:"staged"`
	// Lag counts a topic's offsets not yet staged. It is nil unless AddLag has asked the brokers.
	Lag *int64 `json:"lag"`
	// Watermark is the time that every partition has passed or, for other sources, that of the last whole reading.
	Watermark *time.Time `json:"watermark"`
	// Recreated counts the times that its topic was found to be another.
	Recreated int32 `json:"recreated"`

	next []int64
}

// Gap is a range of offsets, both ends included.
type Gap struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	From      int64  `json:"from"`
	To        int64  `json:"to"`
}

// TableStatus counts a table's windows by state.
type TableStatus struct {
	Kind    string        `json:"kind"`
	Windows map[State]int `json:"windows"`
	// First and Last are the starts of its first and last window, or empty.
	First         string     `json:"first"`
	Last          string     `json:"last"`
	Rows          int64      `json:"rows"`
	LastPublished *time.Time `json:"last_published"`
	// LastFilled is when the streams that it follows last staged records, or else when it was last published.
	LastFilled *time.Time `json:"last_filled"`
}

// Status reads the store, and no server.
func (e *Engine) Status(ctx context.Context) (*Status, error) {
	plan, err := e.Current(ctx)
	if err != nil {
		return nil, err
	}
	return e.statusOf(ctx, plan)
}

func (e *Engine) statusOf(ctx context.Context, plan *Plan) (*Status, error) {
	status := &Status{
		Project: e.project.Name, Target: e.project.Target.Name,
		Streams: map[string]*StreamStatus{}, Tables: map[string]*TableStatus{}, Removed: plan.leftovers(e.sinkNames()), Problems: plan.Problems(),
		Warnings: plan.Warnings(), Violations: plan.Violations(),
	}
	undelivered, err := e.catalog.Undeliverable(ctx)
	if err != nil {
		return nil, err
	}
	for _, receiver := range e.project.Target.Alerts {
		if cause := undelivered[receiver.Name]; cause != "" {
			status.Warnings = append(status.Warnings, Problem{Message: "alerts wait in the outbox: " + cause})
		}
	}
	for _, table := range e.tables {
		if !table.Hidden() {
			status.Tables[table.Name] = plan.tableStatus(table)
		}
	}
	for _, stream := range e.project.Streams {
		s := plan.streamStatus(e.table(stream.Name))
		if err := e.completeStatus(ctx, plan, stream, s); err != nil {
			return nil, err
		}
		status.Streams[stream.Name] = s
		if message := s.allLeftOut(stream); message != "" && status.Tables[stream.Name].Windows[Blocked] == 0 {
			status.Problems = append(status.Problems, Problem{Table: stream.Name, Message: message})
		}
	}
	return status, nil
}

// allLeftOut says so if a stream, or one of its sources, has no event for a reason that blocks no window.
func (s *StreamStatus) allLeftOut(stream *schemas.Stream) string {
	switch {
	case len(s.unpicked) > 0 && stream.MaxRejected.Usual:
		return fmt.Sprintf("`where` picks none of the records of %s; if it is meant for another source, move it to that one, and if that is right, set max_rejected", strings.Join(s.unpicked, " or "))
	case s.Accepted+s.Duplicates+s.Deleted+s.Erased+s.Pending > 0 || !stream.MaxRejected.Usual:
	case s.Rejected > s.OutOfRange+s.Held:
		return fmt.Sprintf("%d records were rejected and none accepted; `windrow rejects` says why", s.Rejected)
	case s.Filtered > 0:
		return fmt.Sprintf("`where` picks none of its %d records; check its names, and that text is in single quotes", s.Filtered)
	case s.OutOfRange > 0 && stream.Topics() == nil:
		return fmt.Sprintf("all of its %d records with a time lie outside `start` and `end`, or their source's `from` and `until`", s.OutOfRange)
	}
	return ""
}

// completeStatus adds what a plan does not hold.
func (e *Engine) completeStatus(ctx context.Context, plan *Plan, stream *schemas.Stream, s *StreamStatus) error {
	for _, feed := range plan.snapshot.Feeds[stream.Name] {
		lost, err := e.catalog.Advances(ctx, feed.ID, true)
		if err != nil {
			return err
		}
		for _, gap := range lost {
			s.Gaps = append(s.Gaps, Gap{feed.Origin.Topic, gap.Partition, gap.From, gap.To.Next - 1})
		}
	}
	// No build sees the records without a time that lie outside every window, and they may be another stream's.
	picks := slices.ContainsFunc(stream.Sources, stream.Picks)
	if !picks && !slices.ContainsFunc(stream.Sources, func(source *schemas.Source) bool { return source.Range != schemas.AllTime }) {
		return nil
	}
	for start, untimed := range s.untimed {
		parts, err := e.parts(ctx, stream, start, plan.snapshot)
		if err != nil {
			return err
		}
		err = compact.Rejects(ctx, e.store, stream, parts, func(reject compact.Reject) {
			if reject.Untimed {
				untimed--
			}
		})
		if err != nil {
			return err
		}
		if s.Rejected -= untimed; picks {
			s.Filtered += untimed
		} else {
			s.OutOfRange += untimed
		}
	}
	return nil
}

// AddLag asks the brokers how far each topic is behind.
func (e *Engine) AddLag(ctx context.Context, status *Status) error {
	err := e.eachSource(ctx, func(ctx context.Context, job ingest.Job) error {
		if job.Source.Topic == "" {
			return nil
		}
		ends, err := e.topicEnds(ctx, job.Source)
		if err != nil {
			return err
		}
		s := status.Streams[job.Stream.Name].Sources[job.Source.Rank]
		s.Lag = new(int64)
		for partition, end := range ends {
			if partition < len(s.next) {
				end -= s.next[partition]
			}
			*s.Lag += max(end, 0)
		}
		return nil
	})
	for _, stream := range status.Streams {
		for _, source := range stream.Sources {
			if source.Lag != nil && err == nil {
				if stream.Lag == nil {
					stream.Lag = new(int64)
				}
				*stream.Lag += *source.Lag
			}
		}
	}
	return err
}

func (p *Plan) streamStatus(table *Table) *StreamStatus {
	stream, account := table.Stream, p.accountOf(table, schemas.AllTime)
	s := &StreamStatus{
		Topic: strings.Join(stream.Topics(), ","), Gaps: []Gap{}, Undeclared: append([]string{}, account.Undeclared...),
		Counts: account.Counts, Held: account.held, Pending: account.pending, untimed: account.untimed,
	}
	if passed := slowest(p.snapshot.Pulse, stream, func(_ *schemas.Source, feed stage.Feed) int64 { return passedBy(feed) }); passed > 0 && passed != schemas.NoEnd {
		s.Watermark = new(time.Unix(passed, 0).In(stream.Grid.Zone))
	}
	for _, source := range stream.Sources {
		s.Sources = append(s.Sources, p.sourceStatus(table, source))
		// The ledgers of frozen windows tell of no picks, so the counts must bear it out.
		if picked, judged := account.Picked[source.Name]; judged && !picked && !source.Retired && s.Filtered+s.OutOfRange >= p.recordsOf(table, latestFeed(p.snapshot.Pulse, stream, source)) {
			s.unpicked = append(s.unpicked, source.Name)
		}
	}
	return s
}

func (p *Plan) sourceStatus(events *Table, source *schemas.Source) *SourceStatus {
	stream := events.Stream
	latest := latestFeed(p.snapshot.Pulse, stream, source)
	s := &SourceStatus{Name: source.Name, Retired: source.Retired, Recreated: latest.Generation}
	for _, position := range latest.Positions {
		s.next = append(s.next, position.Next)
	}
	if passed := passedBy(latest); passed > 0 {
		s.Watermark = new(time.Unix(passed, 0).In(stream.Grid.Zone))
	}
	for _, feed := range p.snapshot.Feeds[stream.Name] {
		if feed.Source == source.Name {
			s.Staged += p.recordsOf(events, feed)
		}
	}
	return s
}

func (p *Plan) tableStatus(table *Table) *TableStatus {
	status := &TableStatus{Kind: table.Kind(), Windows: map[State]int{Closed: 0, Provisional: 0, Stale: 0, Blocked: 0, Frozen: 0}}
	if filled := p.lastFilled(table); !filled.IsZero() {
		status.LastFilled = new(filled.In(table.Grid.Zone))
	}
	var shown schemas.Window
	var publishedAt int64
	for window, state := range p.shownWindows(table) {
		if shown = window.Window; status.First == "" {
			status.First = table.Grid.Label(shown.Start)
		}
		status.Windows[state]++
		status.Rows, publishedAt = status.Rows+window.rows, max(publishedAt, window.at)
	}
	if status.First != "" {
		status.Last = table.Grid.Label(shown.Start)
	}
	if publishedAt != 0 {
		status.LastPublished = new(time.UnixMilli(publishedAt).In(table.Grid.Zone))
	}
	return status
}
