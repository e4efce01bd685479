package engine

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"windrow/internal/catalog"
	"windrow/schemas"
)

// slicePerRecent times Engine.RecentWindows is how many windows of a table a first plan reads at a time.
const slicePerRecent = 32

// planning is the way from one plan to the next: it reads what that needs of the catalog, and moves the archive's cut.
type planning struct {
	*Engine
	now time.Time
	// plan is the latest so far, or nil if there is none to go on from.
	plan *Plan
}

func (e *Engine) planNext(ctx context.Context) (_ *Plan, err error) {
	p := &planning{Engine: e, now: e.Now()}
	if last := e.last.plan; last != nil && !last.retyped() {
		p.plan = last
		err = p.goOn(ctx)
	}
	for p.plan == nil && err == nil {
		err = p.startOver(ctx)
	}
	if err != nil {
		return nil, err
	}
	p.plan.key, e.last.plan = e.keyOf(p.plan.snapshot.Pulse, p.now), p.plan
	return p.plan, nil
}

// retyped reports whether a table has got another layout than its archived windows were found to fit.
func (p *Plan) retyped() bool {
	return slices.ContainsFunc(p.tables, func(table *Table) bool {
		past := p.archive.pastOf(table)
		return past != noPast && past.premise.layout != table.layout
	})
}

func (p *planning) goOn(ctx context.Context) error {
	recalled, err := p.advance(ctx, schemas.NoEnd)
	if recalled {
		p.last.archiveAt = p.now.Add(p.calmFor())
	}
	if recalled || p.plan == nil || err != nil || p.now.Before(p.last.archiveAt) {
		return err
	}
	return p.archive(ctx)
}

// calmFor is how long what has changed is expected to change again, as one late record seldom comes alone.
func (e *Engine) calmFor() time.Duration { return 10 * e.ArchiveEvery }

// startOver reads a history slice by slice, so that it is never all in memory.
func (p *planning) startOver(ctx context.Context) error {
	for windows := slicePerRecent * p.RecentWindows; p.plannedUntil() != schemas.NoEnd; {
		recalled, err := p.advance(ctx, p.sliceEnd(windows))
		if p.plan == nil || err != nil {
			return err
		}
		before := p.plan
		if err := p.archive(ctx); err != nil {
			return err
		}
		if recalled || p.plan == before { // What is not archived is planned again with each slice.
			windows *= 2
		}
	}
	return nil
}

// archive cuts the plan for as long as that is worth it.
func (p *planning) archive(ctx context.Context) error {
	for p.last.archiveAt = p.now.Add(p.ArchiveEvery); !p.last.whole; {
		shorter, err := p.archived(ctx, p.plan)
		if shorter == nil {
			return err
		}
		p.plan = shorter
	}
	return nil
}

// plannedUntil is the time before which the catalog has been read.
func (p *planning) plannedUntil() int64 {
	if p.plan == nil {
		return math.MinInt64
	}
	return p.plan.until
}

// sliceEnd is the time by which some table has about so many windows more, or NoEnd if none has by now.
func (p *planning) sliceEnd(windows int) int64 {
	end := int64(schemas.NoEnd)
	for _, table := range p.tables {
		bounds := table.bounds()
		bounds.Start, bounds.End = max(bounds.Start, p.plannedUntil()), min(bounds.End, p.now.Unix())
		if p.last.whole || table.Grid.Whole() || bounds.Start <= 0 || bounds.Start >= bounds.End {
			continue
		}
		first := table.Grid.At(bounds.Start)
		if after := first.Start + int64(windows)*(first.End-first.Start); after < bounds.End {
			end = min(end, after)
		}
	}
	return end
}

// advance plans the windows before a time. It falls back on earlier cuts until one holds, reads again what those lack, and reports so.
// It leaves no plan if nothing can be taken over.
func (p *planning) advance(ctx context.Context, until int64) (recalled bool, err error) {
	next, earlier, unread := cmp.Or(p.plan, &Plan{}), p.plan, p.everyTable(p.plannedUntil(), until)
	for p.plan = nil; ; recalled = true {
		before, archive := next.snapshot, next.archive
		next = &Plan{tables: p.tables, now: p.now, until: until}
		if next.snapshot, err = p.catalog.SnapshotSince(ctx, p.project, before, unread); err != nil || (before != nil && next.snapshot.Changed == nil) {
			return false, err
		}
		if len(unread) > 0 {
			earlier = nil
		}
		if next.archive = archive.untouchedBy(next.snapshot); len(next.archive) == len(archive) {
			if next.complete(earlier) {
				p.plan = next
				return recalled, nil
			}
			next.archive = archive[:len(archive)-1]
		}
		unread = archive.beyond(next.archive)
	}
}

// everyTable is nil for no time, and for all of it, which a first snapshot reads unasked.
func (p *planning) everyTable(from, until int64) catalog.Stretches {
	within, stretches := schemas.Window{Start: from, End: until}, catalog.Stretches{}
	if from == until || within == schemas.AllTime {
		return nil
	}
	for _, table := range p.tables {
		if !table.Grid.Whole() {
			stretches[table.Name] = within
		}
	}
	return stretches
}
