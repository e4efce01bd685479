package engine

import (
	"slices"

	"windrow/schemas"
)

// This file says what a table's windows read, as far as the project tells without a plan.

// windowedReads lists a table's inputs, and those of its refs that move along with its windows.
func (t *Table) windowedReads() []input {
	reads := slices.Clone(t.inputs)
	if t.Model == nil {
		return reads
	}
	for _, ref := range t.Model.Reads {
		switch read := t.reads[ref.Name]; {
		case ref.Outside != "" || ref.Scope == schemas.AllRows:
		case ref.Scope == schemas.AsOfWindow:
			reads = append(reads, input{read.observations(), lastSecond})
		case ref.Newest:
			reads = append(reads, input{read, lastSecond})
		default:
			reads = append(reads, input{read, ref.Covers})
		}
	}
	return reads
}

func lastSecond(w schemas.Window) schemas.Window { return schemas.Window{Start: w.End - 1, End: w.End} }

// observations returns the stream that a snapshot is made of.
func (t *Table) observations() *Table { return t.reads[t.Model.Versions.Name] }

// checkedAgainst is windowedReads for a table's checks.
func (t *Table) checkedAgainst() (reads []input) {
	for _, g := range t.guards {
		if g.query != nil {
			reads = append(reads, g.query.windowedReads()...)
		} else {
			reads = append(reads, input{t, func(w schemas.Window) schemas.Window { return t.comparedWith(w, g.Count) }})
		}
	}
	return reads
}

// comparedWith is the time of the windows that one's volume is compared with.
func (t *Table) comparedWith(window schemas.Window, count *schemas.Count) schemas.Window {
	earlier := schemas.Window{Start: window.Start, End: window.Start}
	for n := 0; n < count.Windows && count.Change != 0; n++ {
		earlier.Start = t.Grid.Floor(earlier.Start - 1)
	}
	return earlier
}

// queries returns the tables whose SQL is run for a window: a model itself, and its checks.
func (t *Table) queries() (queries []*Table) {
	if t.Model != nil {
		queries = append(queries, t)
	}
	for _, g := range t.guards {
		if g.query != nil {
			queries = append(queries, g.query)
		}
	}
	return queries
}

// checksStayPut reports whether what a window's checks find can change only with that window, an earlier one, or the project.
func (t *Table) checksStayPut(window schemas.Window) bool {
	return !slices.ContainsFunc(t.guards, func(g guard) bool {
		return g.query != nil && slices.ContainsFunc(g.Query.Reads, func(ref schemas.Ref) bool {
			read := g.query.reads[ref.Name]
			return ref.Outside != "" || (read.Seed == nil && (read != t || ref.Covers(window).End > window.End))
		})
	})
}

// foreseen reports whether a model's step reads no later windows than its Reads say, which are found from a few windows.
func (s *Step) foreseen() bool {
	return !slices.ContainsFunc(s.rendering.Refs, func(ref schemas.Ref) bool {
		return ref.Outside == "" && !slices.ContainsFunc(s.Table.Model.Reads, func(known schemas.Ref) bool {
			return known.Name == ref.Name && known.Scope == ref.Scope && known.Newest == ref.Newest && known.Covers(s.Window).End >= ref.Covers(s.Window).End
		})
	})
}
