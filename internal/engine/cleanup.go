package engine

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"windrow/ingest"
	"windrow/internal/catalog"
	"windrow/schemas"
)

const (
	// retiredGrace is how long a replaced staged file stays for those who read an earlier snapshot.
	retiredGrace = time.Hour
	// orphanGrace is how long a file may wait for its commit, as those of a very large input do.
	orphanGrace  = 24 * time.Hour
	collectEvery = 24 * time.Hour
)

// Garbage is what a clean-up came to.
type Garbage struct {
	// Merged is how many fewer staged files there are for merging. Those that they replace are Retired an hour later.
	Merged  int           `json:"merged"`
	Retired catalog.Freed `json:"retired"`
	Orphans catalog.Freed `json:"orphans"`
	// Spared counts the staged files that a recovered catalog does not know of.
	Spared      int   `json:"spared"`
	HistoryRows int64 `json:"history_rows"`
}

// Collect does now what a run does by and by: it merges small staged files, and has the builder delete what nothing needs.
func (e *Engine) Collect(ctx context.Context) (garbage Garbage, _ error) {
	if err := e.mustBeActive(ctx); err != nil {
		return garbage, err
	}
	if slices.ContainsFunc(e.project.Streams, func(stream *schemas.Stream) bool { return stream.KeepRaw.Count > 0 }) {
		if err := e.request(ctx, catalog.Selection{Patient: true}); err != nil { // The builder freezes what is due.
			return garbage, err
		}
	}
	merged, err := e.merge(ctx)
	if err = errors.Join(err, e.catalog.Checkpoint(ctx)); err == nil {
		err = e.request(ctx, catalog.Selection{Patient: true, Collect: true})
	}
	if err != nil {
		return garbage, err
	}
	pulse, err := e.catalog.Pulse(ctx)
	if err == nil {
		err = json.Unmarshal([]byte(pulse.Facts[catalog.Garbage]), &garbage)
	}
	garbage.Merged = merged
	return garbage, err
}

// merge also takes expired records out. It needs no lease. A file that cannot be read holds back only those that it would be merged with.
func (e *Engine) merge(ctx context.Context) (fewer int, failures error) {
	pulse, err := e.catalog.Pulse(ctx)
	if err != nil || e.borrows() || pulse.Definition != e.definition {
		return 0, err
	}
	for _, stream := range e.project.Streams {
		failures = errors.Join(failures, e.expire(ctx, pulse, stream))
		for _, feed := range pulse.Feeds[stream.Name] {
			source := stream.Source(feed.Source)
			if source == nil || source.Topic == "" || source.Filing() != feed.Filing {
				continue
			}
			parts, err := e.catalog.SmallParts(ctx, feed.ID, ingest.SmallFile, ingest.FewestMerged)
			if err != nil {
				return fewer, err
			}
			job := e.job("merge", stream, source)
			for _, some := range ingest.PlanMerges(parts, e.Now()) {
				saved, err := job.Merge(ctx, some)
				fewer, failures = fewer+saved, errors.Join(failures, err)
			}
		}
	}
	return fewer, failures
}

func (e *Engine) mergeOrWarn(ctx context.Context) {
	if _, err := e.merge(ctx); err != nil && ctx.Err() == nil {
		e.Log.Warn("cannot merge staged files", "error", err)
	}
}

// tidy is for between rounds, when no build reads an old snapshot. It collects garbage daily.
func (b *builder) tidy(ctx context.Context) error {
	if err := b.freeze(ctx); err != nil || b.collecting {
		return err
	}
	pulse, err := b.catalog.Pulse(ctx)
	if err != nil {
		return err
	}
	if b.Now().Sub(pulse.Time(catalog.Collected)) >= collectEvery {
		return b.collect(ctx, false)
	}
	_, err = b.lease.DeleteRetired(ctx, b.Now().Add(-retiredGrace))
	return err
}

// collect deletes what nothing needs. A purge does so at once, and whoever was about to commit or to read it starts again.
func (b *builder) collect(ctx context.Context, purge bool) (err error) {
	retired, orphaned := b.Now().Add(-retiredGrace), b.Now().Add(-orphanGrace)
	if purge {
		retired = time.Unix(schemas.FarFuture, 0) // Other machines' clocks may be ahead.
		orphaned = retired
	}
	var garbage Garbage
	if garbage.Retired, err = b.lease.DeleteRetired(ctx, retired); err != nil {
		return err
	}
	if err := b.forgetStates(ctx); err != nil {
		return err
	}
	if garbage.Orphans, garbage.Spared, err = b.lease.DeleteOrphans(ctx, orphaned); err != nil {
		return err
	}
	var receivers []string
	for _, receiver := range b.project.Target.Alerts {
		receivers = append(receivers, receiver.Name)
	}
	if garbage.HistoryRows, err = b.lease.Prune(ctx, receivers, b.Now()); err != nil {
		return err
	}
	encoded, err := json.Marshal(garbage)
	return errors.Join(err, b.catalog.SetFact(ctx, catalog.Garbage, string(encoded)), b.catalog.SetTime(ctx, catalog.Collected, b.Now()))
}

// forgetStates makes orphans of what is stored for the tables that have left both the project and the sinks.
func (b *builder) forgetStates(ctx context.Context) error {
	plan, err := b.Recent(ctx)
	if err != nil {
		return err
	}
	stored, shown := map[Leftover]bool{}, map[string]bool{}
	for held := range plan.places() {
		if held.Sink == inStore || held.Sink == inChecks {
			stored[held] = true
		} else {
			shown[held.Table] = true
		}
	}
	for left := range stored {
		if declared, _, _ := strings.Cut(left.Table, "."); b.table(declared) == nil && !shown[declared] {
			if err := b.lease.ForgetTable(ctx, left.Table, left.Sink); err != nil {
				return err
			}
		}
	}
	return nil
}
