package engine

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"windrow/internal/catalog"
	"windrow/schemas"
)

// This file lets a plan do without the steps of windows that have long been settled, so that its size follows
// what is going on, and not the length of history. It gives the same answers as a plan with every step.

// archive holds cuts, the oldest first. A plan goes by the last, and falls back on an earlier one when that no longer holds.
type archive []cut

// cut has the past of some tables. No window in it reads one that is not, but by a premise.
type cut struct {
	pasts map[*Table]*past
	// steps counts those that it stands for.
	steps int
}

// past is the first so many windows of a table. It never changes.
type past struct {
	// span is their time. Those from `until` on are anchors: steps without inputs, which later windows read. The others are summed up.
	span    schemas.Window
	until   int64
	anchors []*Step
	premise premise
	// all says that the table has no later windows, which those that read it count on.
	all bool

	// shown has each window that is kept, unless the table is a working one in the store. whole stands for all of those, as an input.
	shown []shownWindow
	whole *Step
	// notable has the steps that there is something to tell of, and shapes one of each shape.
	notable, shapes []*Step
	places          []string
	publishedAt     time.Time

	// Of a stream there are its records by feed, their account, and the hash of its fingerprints.
	records map[int64]int64
	account account
	history string
}

// premise is what a table's settled steps go by, beside their cells and the earlier windows that they read.
type premise struct {
	basis
	start, horizon int64
	// wholeReads hashes what all its windows read and, if a check has warned of one, what their checks do.
	wholeReads string
	warned     bool
}

var noPast = &past{}

func (a archive) pastOf(table *Table) *past {
	if len(a) == 0 {
		return noPast
	}
	return cmp.Or(a[len(a)-1].pasts[table], noPast)
}

// summedUp is the time whose windows have no step, nor any entry in the snapshot.
func (p *past) summedUp() schemas.Window { return schemas.Window{Start: p.span.Start, End: p.until} }

// untouchedBy leaves out the cuts in whose windows the catalog has changed.
func (a archive) untouchedBy(snapshot *catalog.Snapshot) archive {
	for ; len(a) > 0; a = a[:len(a)-1] {
		spans, touched := catalog.Stretches{}, false
		for table, past := range a[len(a)-1].pasts {
			spans[table.Name] = past.span
		}
		for cell := range snapshot.Changed {
			touched = touched || spans.Contain(cell)
		}
		if !touched {
			break
		}
	}
	return a
}

// beyond returns what the archive sums up, and an earlier one does not.
func (a archive) beyond(earlier archive) catalog.Stretches {
	stretches := catalog.Stretches{}
	for table, past := range a[len(a)-1].pasts {
		stretch := past.summedUp()
		if before := earlier.pastOf(table); before != noPast {
			stretch.Start = before.until
		}
		stretches[table.Name] = stretch
	}
	return stretches
}

// stands reports whether a table's past is still what planning its windows would give.
func (p *Plan) stands(table *Table, now extent) bool {
	past := p.archive.pastOf(table)
	if past == noPast {
		return true
	}
	grown := past.all && len(now.windows) > len(past.anchors)
	return !grown && p.finalUntil(table, now) >= past.span.End && past.premise == p.premiseOf(table, past.premise.warned)
}

func (p *Plan) premiseOf(table *Table, warned bool) premise {
	premise := premise{basis: p.bases[table], start: p.reaches[table].span.Start, warned: warned}
	if !table.losesRaw() {
		premise.horizon = p.horizonOf(table)
	}
	var hashed strings.Builder
	for _, ref := range table.refs() {
		if ref.Scope == schemas.AsOfWindow {
			hashed.WriteString(p.Steps[table.reads[ref.Name]][0].definition)
		}
	}
	for ref, read := range wholeReads(table) {
		steps, _ := p.stepsOf(ref, read, schemas.AllTime) // All rows are those that are kept.
		writeFingerprints(&hashed, steps)
	}
	for ref, read := range wholeReads(table.checkQueries()...) {
		if warned { // Checks that have failed are run again when what they read changes, or is due.
			steps, _ := p.stepsOf(ref, read, schemas.AllTime)
			writeFingerprints(&hashed, slices.DeleteFunc(slices.Clone(steps), (*Step).due))
		}
	}
	premise.wholeReads = hashOf(hashed.String())
	return premise
}

func (t *Table) losesRaw() bool { return t.Stream != nil && t.Stream.KeepRaw.Count > 0 }

// finalUntil is the time before which the clock does nothing more to a table's windows: they are closed, and `keep` and `keep_raw` have passed.
func (p *Plan) finalUntil(table *Table, now extent) int64 {
	if len(now.windows) == 0 {
		return math.MinInt64
	}
	until := min(now.windows[len(now.windows)-1].End, p.reaches[table].closedUntil, now.keptFrom)
	if table.losesRaw() {
		return min(until, now.horizon)
	}
	return until
}

// read is overlapping for the inputs of a step that is being planned. If one has been summed up, the plan is void.
func (p *Plan) read(table *Table, span schemas.Window) []*Step {
	if summedUp := p.archive.pastOf(table).summedUp(); summedUp.Start < summedUp.End && summedUp.Overlaps(span) {
		p.void = true
	}
	return p.overlapping(table, span)
}

// notable lists at least a table's steps that have rejects, conflicts, violations or old rows, or that are not settled.
func (p *Plan) notable(table *Table) []*Step {
	return slices.Concat(p.archive.pastOf(table).notable, p.Steps[table])
}

// places holds each table, of the project or not, with each place in which it has something.
func (p *Plan) places() map[Leftover]bool {
	found := map[Leftover]bool{}
	for slot := range p.snapshot.Published.All() {
		found[Leftover{slot.Table, slot.Place}] = true
	}
	for _, table := range p.tables {
		for _, place := range p.archive.pastOf(table).places {
			found[Leftover{table.Name, place}] = true
		}
	}
	return found
}
