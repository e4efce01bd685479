package schemas

import "windrow/internal/sqltext"

// Summary is a GROUP BY over a stream, kept up to date window by window.
type Summary struct {
	About
	Stream *Stream
	Grid   Grid
	Span   Span
	Keep   Length
	// Latest is its logic once every parameter has its last value.
	Latest *Logic
	// InClickHouse says why it is folded there, and is empty if the compactor folds it.
	InClickHouse string

	dated *dated[Logic]
}

// Logic is a summary's SQL for some window, and what it means: a Query for the compactor, or else a Fold.
type Logic struct {
	SQL   string
	Query *Query
	Fold  *sqltext.Fold
	// State describes what it keeps between windows, and Result how that is turned into rows.
	State, Result string
}

// PositionColumn holds each event's source position, in the working tables that ClickHouse is given.
var PositionColumn = Column{Name: ReservedPrefix + "_position", Type: Type{Kind: Decimal, Precision: digits128}}

// At returns the logic for one of the stream's windows.
func (s *Summary) At(window Window) (*Logic, error) { return s.dated.at(window) }

// Span is how far back the events of one partition reach. The zero Span is the window alone.
type Span struct {
	Cumulative bool
	Rolling    Length
}

func (s Span) String() string {
	switch {
	case s.Cumulative:
		return "cumulative"
	case s.Rolling.Count > 0:
		return s.Rolling.String()
	default:
		return "window"
	}
}

// HasHistory reports whether partitions overlap, so that only the newest answers the obvious query.
func (s *Summary) HasHistory() bool { return s.Span != Span{} }

// TableName is the table that holds the summary's partitions.
func (s *Summary) TableName() string {
	if s.HasHistory() {
		return s.Name + "_history"
	}
	return s.Name
}

// Covers returns the time whose events make the partition of w.
func (s *Summary) Covers(w Window) Window {
	switch {
	case s.Span.Cumulative:
		w.Start = s.Stream.Start
	case s.Span.Rolling.Count > 0:
		w.Start = min(w.Start, s.Grid.At(s.Span.Rolling.Before(w.End, s.Grid.Zone)).Start)
	}
	return Window{max(w.Start, s.Stream.Start), min(w.End, s.Stream.End)}
}
