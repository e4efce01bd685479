package schemas

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// None stands in for a column's index where a stream names no column.
const None = -1

// NoEnd is the End of a stream without one.
const NoEnd = math.MaxInt64

// Stream is a source of events, and the table of them.
type Stream struct {
	Name, Description string
	Topic             string
	Fields            []Field
	// Time is the field that decides an event's window; with None, Kafka's timestamp does.
	Time int
	Grid Grid
	// Start and End bound the windows, in Unix seconds.
	Start, End int64
	Lateness   time.Duration
	// Refresh is the shortest time between two builds for new records.
	Refresh time.Duration
	// Key makes records duplicates of each other, and the highest Version, unless None, wins.
	Key         []int
	Version     int
	MaxRejected RejectLimit
	Publish     bool
	OrderBy     []string
	Keep        Length
	// A micro-batch is staged once it has BatchSize bytes or is BatchAge old.
	BatchSize int
	BatchAge  time.Duration
}

// Field is a column, and where it lies in a record.
type Field struct {
	Column
	Path []string
}

// TableColumns returns the columns of the stream's table, without window_start.
func (s *Stream) TableColumns() []Column {
	columns := make([]Column, len(s.Fields))
	for i, field := range s.Fields {
		columns[i] = field.Column
	}
	return columns
}

// Range is the time that has windows at the given moment.
func (s *Stream) Range(now time.Time) Window { return Window{s.Start, min(s.End, now.Unix()+1)} }

// Filing spells the rule by which records are filed into windows (invariant 2).
func (s *Stream) Filing() string {
	by := "Kafka's timestamp"
	if s.Time != None {
		field := s.Fields[s.Time]
		by = fmt.Sprintf("the date at %q", field.Path)
		if field.Type.Instant() {
			by = fmt.Sprintf("the time at %q, read in %s", field.Path, field.Type.Zone)
		}
	}
	return fmt.Sprintf("windows of %s by %s", s.Grid, by)
}

// Decoding spells all that decides which events a window's records give (invariant 3).
func (s *Stream) Decoding() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s key=%v version=%d", s.Filing(), s.Key, s.Version)
	for _, field := range s.Fields {
		fmt.Fprintf(&text, " %q=%s@%q", field.Name, field.Type, field.Path)
	}
	return text.String()
}

// RejectLimit says how many rejects block a window: more than Count and more than Percent of it.
type RejectLimit struct {
	Count   int64
	Percent float64
	// NeedsAccepted blocks a window that has rejects and no events, however few the rejects.
	NeedsAccepted bool
}

// Blocks reports whether a window with these records must not be published.
func (l RejectLimit) Blocks(rejected, readable int64) bool {
	if l.NeedsAccepted && rejected > 0 && readable == 0 {
		return true
	}
	return rejected > l.Count && float64(rejected)*100 > l.Percent*float64(rejected+readable)
}
