package schemas

// Summary is a GROUP BY over a stream, kept up to date window by window.
type Summary struct {
	Name, Description string
	// SQL is the query as written, and Query what it means.
	SQL    string
	Query  *Query
	Stream *Stream
	Grid   Grid
	Span   Span
	Keep   Length
}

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
