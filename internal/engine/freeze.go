package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"windrow/compact"
	"windrow/ingest"
	"windrow/internal/catalog"
	"windrow/internal/models"
	"windrow/schemas"
	"windrow/sinks"
)

// freeze gives up the raw records that have outlived keep_raw, as far as all that is made from them is up to date.
func (b *builder) freeze(ctx context.Context) error {
	for _, stream := range b.project.Streams {
		if stream.KeepRaw.Count == 0 || b.borrows() {
			continue
		}
		plan, err := b.Recent(ctx)
		if err != nil {
			return err
		}
		events := b.table(stream.Name)
		agreeing, err := b.catalog.Agreeing(ctx, stream.Name, schemas.Window{Start: plan.horizonOf(events), End: schemas.NoEnd})
		if err != nil {
			return err
		}
		horizon, windows := plan.freezable(events, agreeing), map[int64]catalog.Frozen{}
		if horizon <= plan.horizonOf(events) {
			continue
		}
		for _, step := range plan.overlapping(events, schemas.Window{Start: plan.horizonOf(events), End: horizon}) {
			counts, err := json.Marshal(step.Ledger.Counts)
			if err != nil {
				return err
			}
			windows[step.Window.Start] = catalog.Frozen{End: step.Window.End, Fingerprint: step.Fingerprint, Definition: step.definition, Ledger: string(counts)}
		}
		if err := b.lease.Freeze(ctx, stream.Name, horizon, windows); err != nil {
			return err
		}
		b.Log.Info("frozen", "stream", stream.Name, "windows", len(windows), "before", stream.Grid.Label(horizon))
	}
	return nil
}

// freezable returns the time before which a stream's windows may be frozen.
func (p *Plan) freezable(events *Table, agreeing map[int64]string) int64 {
	stream, steps := events.Stream, p.Steps[events]
	// While a backlog is read, what would be in time otherwise may yet come for any window.
	if len(steps) == 0 || !p.prepares(events) || !caughtUp(p.snapshot.Pulse, stream, p.now) {
		return p.horizonOf(events)
	}
	if s := p.accountOf(events, schemas.AllTime); s.Accepted+s.Deleted+s.Erased == 0 { // Most likely its definition is wrong.
		return p.horizonOf(events)
	}
	horizon := min(stream.Grid.Floor(stream.KeepRaw.Before(p.now.Unix(), stream.Grid.Zone)), spanOf(steps).End)
	for _, table := range p.tables {
		if table.Stream != stream {
			continue
		}
		if p.snapshot.Unswapped[table.Name] {
			return p.horizonOf(events)
		}
		for _, step := range p.overlapping(table, schemas.Window{Start: p.horizonOf(events), End: horizon}) {
			if step.Blocker != nil || (table.readsRaw && (step.due() || !step.Closed)) {
				horizon = min(horizon, step.Window.Start)
			}
		}
	}
	for _, step := range p.overlapping(events, schemas.Window{Start: p.horizonOf(events), End: horizon}) {
		if stream.Reconcile.Counts && agreeing[step.Window.Start] != step.Fingerprint {
			horizon = min(horizon, step.Window.Start)
		}
	}
	return stream.Grid.Floor(horizon)
}

// expire takes the records of frozen windows out of the staged files. It needs no lease. Those from before `start`
// may only have a time that is misread, so they stay until they have been staged for as long as keep_raw.
func (e *Engine) expire(ctx context.Context, pulse catalog.Pulse, stream *schemas.Stream) (err error) {
	horizon, has := pulse.Horizons[stream.Name]
	for _, feed := range pulse.Feeds[stream.Name] {
		source := stream.Source(feed.Source)
		if !has || source == nil || source.Filing() != feed.Filing {
			continue
		}
		job := e.job("expire", stream, source)
		if stream.KeepRaw.Count > 0 {
			old := time.Unix(stream.KeepRaw.Before(e.Now().Unix(), stream.Grid.Zone), 0)
			err = errors.Join(err, e.expireFiles(ctx, job, feed.ID, schemas.Window{Start: schemas.AllTime.Start, End: horizon}, old))
		}
		err = errors.Join(err, e.expireFiles(ctx, job, feed.ID, schemas.Window{Start: stream.Start, End: horizon}, time.Unix(schemas.FarFuture, 0)))
	}
	return err
}

func (e *Engine) expireFiles(ctx context.Context, job ingest.Job, feed int64, within schemas.Window, writtenBefore time.Time) error {
	for {
		parts, err := e.catalog.ExpiringParts(ctx, job.Stream.Name, feed, within, writtenBefore)
		if err == nil {
			err = job.Expire(ctx, parts, within)
		}
		if err != nil || len(parts) == 0 {
			return err
		}
	}
}

// eventsOf decodes a stream's window or, if that is frozen, reads it from ClickHouse.
func (e *Engine) eventsOf(ctx context.Context, plan *Plan, stream *schemas.Stream, start int64) (*compact.Events, error) {
	step := plan.stepAt(tableNamed(plan.tables, stream.Name), start)
	if !step.expired {
		return e.decode(ctx, stream, start, plan.snapshot)
	}
	if !step.frozenRows {
		return nil, errRawGone
	}
	erasures, err := e.catalog.Erasures(ctx, stream.ErasedAs())
	if err != nil {
		return nil, err
	}
	adoption := compact.NewAdoption(e.store, stream, erasures, e.windowMemory())
	if step.Ledger.Accepted == 0 {
		return adoption.Events(), nil
	}
	server := e.ClickHouse()
	held, err := server.Columns(ctx, stream.Name)
	if err != nil {
		return nil, err
	}
	if len(held) > 0 {
		var query string
		query, err = models.Widened(rowsWithin(step.Table, step.Window, e.liveName), held, stream.Sources[0].Fields[:len(stream.Columns)])
		if err == nil {
			err = server.Select(ctx, stream.Columns, query, adoption.Add)
		}
	}
	if err == nil {
		err = e.mustBeIntact(ctx, plan, step, adoption.Offered)
	}
	if err != nil {
		adoption.Events().Close()
		return nil, err
	}
	return adoption.Events(), nil
}

// mustBeIntact refuses a frozen window's rows unless they are those that were published (invariant 9).
// An erasure that was cut short may or may not have taken some away.
func (e *Engine) mustBeIntact(ctx context.Context, plan *Plan, step *Step, rows int64) error {
	frozen, _ := plan.frozenAs(step)
	published := plan.snapshot.Published.At(step.slot(sinks.ClickHouseName))
	intact := rows >= min(step.Ledger.Accepted, published.Rows) && rows <= step.Ledger.Accepted+frozen.Erased
	if intact && published.Doubt == Drifted {
		digests, err := e.ClickHouse().DigestsOf(ctx, step.Table.Sink, []int64{step.Window.Start})
		if err != nil {
			return err
		}
		intact = digests[step.Window.Start] == digestOf(published)
	}
	if !intact {
		return fmt.Errorf("%w, and ClickHouse no longer has the %d rows of %s that were published; put that partition back from a backup, or leave it out with `keep`",
			errRawGone, published.Rows, step.Table.Name)
	}
	return nil
}

// refuseFrozen is for a rebuild, which leaves frozen windows alone unless it names them.
func (p *Plan) refuseFrozen(selection catalog.Selection) error {
	for _, table := range p.tables {
		steps := p.overlapping(table, selection.Range)
		if table.readsRaw && slices.Contains(selection.Tables, table.About.Name) && selection.Range.Start > 0 && len(steps) > 0 && steps[0].expired {
			return &schemas.Error{Message: fmt.Sprintf("%s %s is frozen, and %v; the first window that can be rebuilt is %s",
				table.About.Name, steps[0].Label(), errRawGone, table.Grid.Label(p.horizonOf(table)))}
		}
	}
	return nil
}

// refuseChange is frozenRefusal for a project that is not the active one.
func (e *Engine) refuseChange(ctx context.Context, consent bool) error {
	var refusals error
	for _, stream := range e.project.Streams {
		erasures, err := e.catalog.Erasures(ctx, stream.ErasedAs())
		refusals = errors.Join(refusals, err)
		for _, column := range erasures.Columns() {
			if _, err := stream.IdentityColumn(column); err != nil {
				return &schemas.Error{Message: fmt.Sprintf("people have been erased from %s by its column %s, which keeps their records out: %v.\n"+
					"  Keep that column, or first run `windrow erase %[1]s --lift --where %[2]s`.", stream.Name, column, err)}
			}
		}
	}
	plan, err := e.Plan(ctx)
	if err != nil || refusals != nil {
		return errors.Join(err, refusals)
	}
	return plan.frozenRefusal(consent)
}
