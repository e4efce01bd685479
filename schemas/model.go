package schemas

import (
	"fmt"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
)

// Materialization is what a model is kept as.
type Materialization string

// A view holds no rows, a table is replaced whole, and a window model has a partition for each window.
const (
	AsView    Materialization = "view"
	AsTable   Materialization = "table"
	AsWindows Materialization = "window"
)

// Model is a SELECT over other tables: a user's, or one that Windrow writes for a snapshot or a denormalised table.
type Model struct {
	About
	Kind Materialization
	// Grid is whole unless the model has windows. Start and End are AllTime's where its inputs decide them.
	Grid       Grid
	Start, End int64
	Keep       Length
	Lateness   time.Duration
	Refresh    time.Duration
	// Schedule, unless nil, says when a table is built, or the open windows of what reads an outside table.
	Schedule cron.Schedule
	OrderBy  []string
	// Uses names the declared tables that any window names, and Reads lists all that it reads, through views too.
	Uses  []string
	Reads []Ref
	// Versions is the stream that a snapshot is the history of, or nil.
	Versions *Stream
	// SkipsMissed builds no closed window but the newest, unless it has been built or asked for.
	SkipsMissed bool
	// CheckedByReaders says of a view that its checks are among those of a table that reads it.
	CheckedByReaders bool

	// windowed says of a view whether a window model reads only its window of it. It is nil if that is unclear.
	windowed *bool
	place    setting
	// guards names the table whose check this is, if it is one.
	guards string
	// passes lists its uses of views and outside tables, and keepsView, unless nil, which views are not written out.
	passes    []use
	keepsView func(name string) bool
	// prepared says that Reads is complete.
	prepared bool
	// latest is its Logic once every parameter has its last value.
	latest string
	// shape, unless nil, settles the kind and the grid once other models can be looked at.
	shape func()
	draft func(Window) (*draft, error)
	dated *dated[Rendering]
}

// At returns the model's SQL for a window, with views written out. One without windows goes by the
// window's start all the same, which is then the present.
func (m *Model) At(window Window) (*Rendering, error) { return m.dated.at(window) }

// Place is the file that defines it.
func (m *Model) Place() string { return m.place.file }

// ReadsItself reports whether any window reads previous().
func (m *Model) ReadsItself() bool {
	return slices.ContainsFunc(m.Reads, func(ref Ref) bool { return ref.Scope == PreviousWindow })
}

// ReadsOutside reports whether any window reads a table that is not Windrow's.
func (m *Model) ReadsOutside() bool {
	return slices.ContainsFunc(m.Reads, func(ref Ref) bool { return ref.Outside != "" })
}

// Rendering is a model's SQL for some window. Each of its Refs stands in it as a token.
type Rendering struct {
	SQL  string
	Refs []Ref
	// Logic is the SQL whatever its layout and comments, and Shape that without the window's bounds.
	Logic, Shape string

	passes []use
}

// Seed is a CSV file of the project's, and the table of it.
type Seed struct {
	About
	// File is its name for people, and Digest sums up what it held when the project was loaded.
	File, Path, Digest string
}

// Relation is a table that a model may read.
type Relation struct {
	// Name is that of the declared table. Outside is the quoted name of one that is not Windrow's.
	Name, Outside string
	// Grid is whole for a table without windows, and Start is that of the first.
	Grid  Grid
	Start int64
	// Newest says that it is the view of a cumulative or rolling summary, and not its history.
	Newest bool
	// Model is nil unless it is one.
	Model *Model
	Keep  Length

	// unpublished says that it has no table.
	unpublished bool
}

// Scope is which of a relation's rows a model reads.
type Scope uint8

// TheWindow is the model's, widened. AsOfWindow is a snapshot's rows at its end, and PreviousWindow the model's own partition before it.
const (
	AllRows Scope = iota
	TheWindow
	AsOfWindow
	PreviousWindow
)

// Ref is one use of a relation.
type Ref struct {
	Relation
	Scope               Scope
	Lookback, Lookahead Length
	// Mocked says that a unit test gives its rows, even if it is Outside.
	Mocked bool
}

// Token stands for the ref in SQL. Two have the same one only if they mean the same rows.
func (r Ref) Token() string {
	return ReservedPrefix + "_ref_" + shortHash(fmt.Sprintf("%q %q %t %d %s %s", r.Name, r.Outside, r.Newest, r.Scope, r.Lookback, r.Lookahead))
}

// Covers returns the time whose windows of the relation a model's window reads.
func (r Ref) Covers(w Window) Window {
	switch {
	case r.Scope == AllRows:
		return AllTime
	case r.Scope == PreviousWindow:
		return Window{w.Start - 1, w.Start}
	case r.Scope == AsOfWindow || r.Newest:
		return Window{AllTime.Start, w.End}
	}
	return Window{r.Lookback.Before(w.Start, r.Grid.Zone), Length{-r.Lookahead.Count, r.Lookahead.Unit}.Before(w.End, r.Grid.Zone)}
}

// FirstStart is that of the model's first window, or NoEnd if nothing decides it.
func (m *Model) FirstStart() int64 {
	if m.Start != AllTime.Start {
		return m.Start
	}
	start := int64(NoEnd)
	for _, ref := range m.Reads {
		if ref.Scope == TheWindow {
			start = min(start, m.Grid.Floor(ref.Start))
		}
	}
	return start
}
