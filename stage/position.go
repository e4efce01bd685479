package stage

import (
	"errors"
	"fmt"
)

// ErrMoved says that a commit began at positions that are no longer the catalog's: another
// consumer got there first, and nothing was committed (invariant 1).
var ErrMoved = errors.New("another consumer has staged these records")

// Position is how far one source partition has been staged.
type Position struct {
	// Next is the first offset that has not been staged.
	Next int64
	// Watermark is the Unix second that the partition's events have reached.
	Watermark int64
	// CompleteFrom is the Unix second before which the source had dropped records when it was first
	// read, or zero if it had dropped none.
	CompleteFrom int64
}

// Advance moves one partition's position.
type Advance struct {
	Partition int32
	From      int64
	To        Position
	// Lost says that the offsets in between were gone from the source.
	Lost bool
}

// Origin tells a topic from a later one of the same name.
type Origin struct{ Topic, ClusterID, TopicID string }

// Continues reports whether o is the topic that earlier was. Brokers before 2.8 give no topic IDs.
func (o Origin) Continues(earlier Origin) bool {
	return o.Topic == earlier.Topic && o.ClusterID == earlier.ClusterID &&
		(o.TopicID == earlier.TopicID || o.TopicID == "" || earlier.TopicID == "")
}

// OriginError says that a stream's positions belong to another topic than the one it would read.
type OriginError struct {
	Stream     string
	Had, Found Origin
}

func (e *OriginError) Error() string {
	cause := fmt.Sprintf("topic %q was deleted and created again", e.Had.Topic)
	switch {
	case e.Had.Topic != e.Found.Topic:
		cause = fmt.Sprintf("it was staged from topic %q, not %q", e.Had.Topic, e.Found.Topic)
	case e.Had.ClusterID != e.Found.ClusterID:
		cause = fmt.Sprintf("it was staged from cluster %q, and these brokers are cluster %q", e.Had.ClusterID, e.Found.ClusterID)
	}
	return fmt.Sprintf("stream %s cannot go on: %s, so its offsets mean nothing there; read that topic as a stream with a new name", e.Stream, cause)
}
