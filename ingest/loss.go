package ingest

import (
	"context"
	"fmt"
	"time"

	"windrow/schemas"
	"windrow/stage"
)

// LossError says that the source no longer has records that the tables need (invariant 9).
type LossError struct{ message string }

func (e *LossError) Error() string { return e.message }

const goOn = "go on without them with `windrow run --accept-loss`"

// CheckHistory returns a *LossError if a partition had dropped records from the stream's start on
// when it was first read.
func CheckHistory(stream *schemas.Stream, partition int32, at stage.Position) error {
	if at.CompleteFrom <= stream.Start {
		return nil
	}
	return &LossError{fmt.Sprintf("%s had dropped its first records before it was read, so windows before %s may lack events; set `start` to that, or %s",
		place(stream, partition), stream.Grid.Label(stream.Grid.At(at.CompleteFrom-1).End), goOn)}
}

// startingPositions returns the catalog's positions, once sure that the topic still has all that follows them.
func (s *session) startingPositions(ctx context.Context, topic layout) ([]stage.Position, error) {
	positions, err := s.Catalog.Positions(ctx, s.Stream.Name, topic.origin, len(topic.leaders))
	if err != nil {
		return nil, err
	}
	starts, err := s.Cluster.listOffsets(ctx, topic, earliest)
	if err != nil {
		return nil, err
	}
	ends, err := s.Cluster.listOffsets(ctx, topic, latest)
	if err != nil {
		return nil, err
	}
	var advances []stage.Advance
	for _, partition := range s.assigned {
		if int(partition) >= len(starts) {
			return nil, fmt.Errorf("topic %q partition %d is not known to every broker yet", s.Stream.Topic, partition)
		}
		from := positions[partition]
		if from.Next > ends[partition] {
			return nil, &LossError{place(s.Stream, partition) + fmt.Sprintf(" ends at offset %d, but was staged up to %d: "+
				"the broker has lost records and may give their offsets to others; read the topic as a stream with a new name", ends[partition], from.Next)}
		}
		to, err := s.passDropped(ctx, topic, partition, from, starts[partition])
		if err != nil {
			return nil, err
		}
		if positions[partition] = to; to != from {
			advances = append(advances, stage.Advance{Partition: partition, From: from.Next, To: to, Lost: true})
		}
	}
	if len(advances) == 0 {
		return positions, nil
	}
	return positions, s.Catalog.Commit(ctx, s.Stream.Name, advances, nil)
}

// passDropped moves a position to the partition's first offset, if what it passes is older than the
// stream's start or the user has accepted the loss.
func (s *session) passDropped(ctx context.Context, topic layout, partition int32, at stage.Position, first int64) (stage.Position, error) {
	if 0 < at.Next && at.Next < first {
		if !s.AcceptLoss {
			return at, &LossError{fmt.Sprintf("%s dropped offsets %d-%d before they were staged; %s", place(s.Stream, partition), at.Next, first-1, goOn)}
		}
		s.Log.Warn("going on without lost records", "stream", s.Stream.Name, "partition", partition, "from", at.Next, "to", first-1)
	}
	if at.Next == 0 && first > 0 {
		oldest, err := s.oldestEvent(ctx, topic, partition, first)
		if err != nil {
			return at, err
		}
		at.CompleteFrom = oldest.Add(s.Stream.Lateness).Unix() + 1
	}
	at.Next = max(at.Next, first)
	if s.AcceptLoss {
		at.CompleteFrom = min(at.CompleteFrom, s.Stream.Start)
	}
	return at, CheckHistory(s.Stream, partition, at)
}

// oldestEvent returns the time of a partition's first surviving event, or now if it has none.
func (s *session) oldestEvent(ctx context.Context, topic layout, partition int32, first int64) (time.Time, error) {
	timeOf := timeReader(s.Stream)
	for offset := first; ; {
		chunks, err := s.Cluster.fetch(ctx, topic, []int32{partition}, map[int32]int64{partition: offset})
		if err != nil || len(chunks) == 0 || chunks[0].next == offset {
			return time.Now(), err
		}
		if records := chunks[0].records; len(records) > 0 {
			if seconds, timed := timeOf(&records[0]); timed {
				return time.Unix(seconds, 0), nil
			}
			return time.UnixMilli(records[0].Timestamp), nil
		}
		offset = chunks[0].next
	}
}

func place(stream *schemas.Stream, partition int32) string {
	return fmt.Sprintf("stream %s: topic %q partition %d", stream.Name, stream.Topic, partition)
}
