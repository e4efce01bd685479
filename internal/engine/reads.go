package engine

import (
	"iter"
	"slices"

	"windrow/schemas"
)

// This file says what a table's windows read, as far as the project tells without a plan.

// refs is empty unless the table is a model.
func (t *Table) refs() []schemas.Ref {
	if t.Model == nil {
		return nil
	}
	return t.Model.Reads
}

// windowedReads lists a table's inputs, and those of its refs that move along with its windows.
func (t *Table) windowedReads() []input {
	reads := slices.Clone(t.inputs)
	for _, ref := range t.refs() {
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

func (t *Table) checkQueries() (queries []*Table) {
	for _, g := range t.guards {
		if g.query != nil {
			queries = append(queries, g.query)
		}
	}
	return queries
}

// wholeReads yields each ref of some tables' SQL that stands for all rows of another, with that.
func wholeReads(queries ...*Table) iter.Seq2[schemas.Ref, *Table] {
	return func(yield func(schemas.Ref, *Table) bool) {
		for _, query := range queries {
			for _, ref := range query.refs() {
				if ref.Outside == "" && ref.Scope == schemas.AllRows && !yield(ref, query.reads[ref.Name]) {
					return
				}
			}
		}
	}
}

// checksStayPut reports whether what a window's checks find goes only by that window, earlier ones, and their wholeReads.
func (t *Table) checksStayPut(window schemas.Window) bool {
	return !slices.ContainsFunc(t.checkQueries(), func(query *Table) bool {
		return slices.ContainsFunc(query.refs(), func(ref schemas.Ref) bool {
			if query.reads[ref.Name] == t {
				return ref.Covers(window).End > window.End
			}
			return ref.Outside != "" || ref.Scope != schemas.AllRows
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
