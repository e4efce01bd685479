package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"windrow/internal/catalog"
	"windrow/sinks"
)

// errBlocked ends an attempt whose window has too many rejects. Only other records or another
// definition can help, so it is not tried again.
var errBlocked = errors.New("blocked")

// attempt builds one step, and records what became of it.
func (j *job) attempt(ctx context.Context, step *Step) (catalog.Attempt, error) {
	r := j.round
	attempt, err := r.lease.Begin(ctx, step.cell(), step.Reason, step.Table.definition, r.Now())
	if err != nil {
		return attempt, err
	}
	published := map[string]catalog.Publication{}
	made, err := step.Table.recipe(ctx, j, step)
	if err == nil {
		err = r.publish(ctx, step, made, published)
	}
	attempt.Finished, attempt.Rows = r.Now(), made.size
	if err != nil {
		attempt.Error = err.Error()
	}
	attempt.Final = err == nil || errors.Is(err, errBlocked) || errors.Is(err, context.Canceled)
	for place, p := range published {
		p.Fingerprint, p.Definition, p.Closed, p.At = step.Fingerprint, step.Table.definition, step.Closed, attempt.Finished
		published[place] = p
	}
	if unrecorded := r.lease.Finish(context.WithoutCancel(ctx), attempt, published); unrecorded != nil {
		return attempt, unrecorded
	}
	if stored, ok := published[inStore]; ok {
		r.replaceState(step, stored)
	}
	return attempt, err
}

// publish puts a product in each place where the step is out of date, and notes in published what
// is sure to be there, also when it then fails.
func (r *round) publish(ctx context.Context, step *Step, made product, published map[string]catalog.Publication) error {
	if ledger := made.ledger; ledger != nil {
		encoded, err := json.Marshal(ledger)
		if err != nil {
			return err
		}
		published[inStore] = catalog.Publication{Rows: ledger.Accepted, Ledger: string(encoded)}
		r.reportLedger(step, *ledger)
		if blocks(step.Table.Stream, *ledger) {
			return fmt.Errorf("%w: %s", errBlocked, describeRejects(*ledger))
		}
	}
	if err := r.replacePartitions(ctx, step, made, published); err != nil {
		return err
	}
	if made.fold == nil || !slices.Contains(step.Places, inStore) {
		return nil
	}
	stored := catalog.Publication{Rows: int64(made.fold.Groups())}
	if stored.Rows > 0 {
		// A new name each time, as the catalog names the old state until this one is recorded.
		object, err := r.store.Put(fmt.Sprintf("folds/%s/%d-%s.arrows", step.Table.Name, step.Window.Start, rand.Text()[:10]), made.fold.WriteState)
		if err != nil {
			return err
		}
		stored.Object, stored.Checksum = object.Name, object.Checksum
	}
	published[inStore] = stored
	return nil
}

// replacePartitions loads and counts a shadow in every sink, commits the intent, and only then
// swaps (invariants 5 and 6).
func (r *round) replacePartitions(ctx context.Context, step *Step, made product, published map[string]catalog.Publication) error {
	var intents []catalog.Slot
	var shadows []sinks.Shadow
	var digests []sinks.Digest
	for _, sink := range r.sinks {
		if !slices.Contains(step.Places, sink.Name()) {
			continue
		}
		shadow, err := sink.Load(ctx, step.Table.Sink, step.Window.Start, made.rows)
		if err != nil {
			return err
		}
		defer r.discard(ctx, shadow)
		digest, err := shadow.Digest(ctx)
		if err != nil {
			return err
		}
		if digest.Rows != made.size {
			return fmt.Errorf("%s was sent %d rows and holds %d, so they were not published", sink.Name(), made.size, digest.Rows)
		}
		intents, shadows, digests = append(intents, step.slot(sink.Name())), append(shadows, shadow), append(digests, digest)
	}
	if err := r.lease.Doubt(ctx, Interrupted, intents...); err != nil {
		return err
	}
	for i, shadow := range shadows {
		if err := shadow.Publish(ctx); err != nil {
			return err
		}
		published[intents[i].Place] = catalog.Publication{Layout: step.Table.layout, Rows: digests[i].Rows, Checksum: digests[i].Checksum}
	}
	return nil
}

func (b *builder) discard(ctx context.Context, shadow sinks.Shadow) {
	if err := shadow.Discard(ctx); err != nil {
		b.Log.Warn("a shadow stays until the next start", "error", err)
	}
}
