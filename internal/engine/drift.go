package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"windrow/internal/catalog"
	"windrow/schemas"
	"windrow/sinks"
)

// unsyncedFor is how long before a server's crash a publication may have been, and still be undone by it.
const unsyncedFor = time.Hour

// inspection is one comparison of the sinks with the catalog (invariant 10).
type inspection struct {
	*builder
	plan *Plan
	// slots holds the snapshot's by table.
	slots map[string][]catalog.Slot
	// since is when the last one was, and started when ClickHouse did. restarted says that this was in between.
	since, started time.Time
	restarted      bool
	drifted        []catalog.Slot
	vouching       map[catalog.Slot]version
}

func newInspection(b *builder, plan *Plan) *inspection {
	i := &inspection{builder: b, plan: plan, slots: map[string][]catalog.Slot{}, vouching: map[catalog.Slot]version{}, since: plan.snapshot.Time(catalog.Inspected)}
	for slot := range plan.snapshot.Published.All() {
		i.slots[slot.Table] = append(i.slots[slot.Table], slot)
	}
	return i
}

func (i *inspection) noteRestart(ctx context.Context) (err error) {
	if server := i.ClickHouse(); server != nil {
		i.started, err = server.Started(ctx)
		i.restarted = i.started.Sub(i.plan.snapshot.Time(catalog.ServerStarted)).Abs() > time.Second
	}
	return err
}

// version changes whenever a partition is published or mutated.
type version struct{ publishedAt, mutation int64 }

// expectation is what a partition should hold, if that is certain, and since when in Unix milliseconds.
type expectation struct {
	sinks.Digest
	at      int64
	certain bool
}

// expectations has one for each window that the catalog knows a table to have in a place.
func (i *inspection) expectations(table *Table, place string) map[int64]expectation {
	expected := map[int64]expectation{}
	for _, w := range i.plan.archive.pastOf(table).shown {
		expected[w.Start] = expectation{sinks.Digest{Rows: w.rows, Checksum: w.checksum}, w.at, w.certain}
	}
	for _, slot := range i.slots[table.Name] {
		if published := i.plan.snapshot.Published.At(slot); slot.Place == place {
			expected[slot.Start] = expectation{digestOf(published), published.At.UnixMilli(), published.Fingerprint != "" && published.Layout == table.layout}
		}
	}
	return expected
}

// findDrift compares row counts, and the checksums of the partitions that counts cannot vouch for.
func (i *inspection) findDrift(ctx context.Context, table *Table, sink sinks.Sink, held map[int64]int64) error {
	expected := i.expectations(table, sink.Name())
	for start, rows := range held {
		if _, known := expected[start]; !known && rows != 0 {
			i.drifted = append(i.drifted, table.slot(start, sink.Name()))
		}
	}
	maps.DeleteFunc(expected, func(_ int64, x expectation) bool { return !x.certain })
	suspects, err := i.suspects(ctx, table, sink.Server(), expected)
	if err != nil {
		return err
	}
	for start, x := range expected {
		if digest, read := suspects[start]; x.Rows != held[start] || (read && digest != x.Digest) {
			i.drifted = append(i.drifted, table.slot(start, sink.Name()))
		}
	}
	return nil
}

// suspects reads the partitions that a mutation has passed over or a crash may have undone, and all of a table whose
// copy is gone, which has been swapped in or else lost.
func (i *inspection) suspects(ctx context.Context, table *Table, server *sinks.ClickHouse, expected map[int64]expectation) (map[int64]sinks.Digest, error) {
	if server == nil || len(expected) == 0 {
		return nil, nil
	}
	mutated, err := server.Mutated(ctx, table.Sink)
	if err != nil {
		return nil, err
	}
	copyGone := i.plan.snapshot.Unswapped[table.Name] && !server.Beside(table.Sink)
	var starts []int64
	for start, x := range expected {
		slot, mark := table.slot(start, server.Name()), version{x.at, mutated[start]}
		if copyGone || (i.restarted && x.at > i.since.Add(-unsyncedFor).UnixMilli()) || (mutated[start] > 0 && i.vouched[slot] != mark) {
			starts = append(starts, start)
			i.vouching[slot] = mark
		}
	}
	return server.DigestsOf(ctx, table.Sink, starts)
}

// finish has what has drifted built again, with all that may have been made from it.
func (i *inspection) finish(ctx context.Context) error {
	post := catalog.Post{}
	for _, slot := range i.drifted {
		if table := i.table(slot.Table); i.plan.snapshot.Published.At(slot).Doubt != Drifted {
			post.Events = append(post.Events, alertOf(schemas.AlertDrift, table, slot.Start, slot.Place+" held other rows than were published, so they are published again", "status"))
		}
	}
	var tainted []catalog.Slot
	if len(i.drifted) > 0 {
		i.Log.Warn("partitions differ from what was published, and are built again", "first", i.drifted[0].Table, "sink", i.drifted[0].Place, "windows", len(i.drifted))
		plan, err := i.Plan(ctx)
		if err != nil {
			return err
		}
		tainted = i.tainted(plan)
	}
	// In this order, a crash in between loses nothing.
	if err := i.raise(ctx, post); err != nil {
		return err
	}
	if err := i.lease.Doubt(ctx, DriftedInput, tainted...); err != nil {
		return err
	}
	if err := i.lease.Drifted(ctx, Drifted, i.drifted...); err != nil {
		return err
	}
	maps.Copy(i.vouched, i.vouching)
	if i.restarted {
		if err := i.catalog.SetTime(ctx, catalog.ServerStarted, i.started); err != nil {
			return err
		}
	}
	return i.catalog.SetTime(ctx, catalog.Inspected, i.plan.now)
}

// tainted lists the slots of what has read a drifted partition since the last inspection, or one whose
// repair may give other rows than it had, and of all that follows from those.
func (i *inspection) tainted(plan *Plan) (slots []catalog.Slot) {
	drifted, changing := map[*Step]bool{}, map[*Step]bool{}
	for _, slot := range i.drifted {
		if step := plan.stepAt(i.table(slot.Table), slot.Start); step != nil && slot.Place == sinks.ClickHouseName {
			drifted[step], changing[step] = true, step.impurity() != ""
		}
	}
	for _, table := range i.tables {
		if len(drifted) == 0 || table.query == nil {
			continue
		}
		readDrifted := false
		for _, step := range plan.Steps[table] {
			// A step that has leapt has read the inputs of earlier ones too.
			readDrifted = (readDrifted && table.mayLeap()) || slices.ContainsFunc(step.inputs, func(input *Step) bool { return drifted[input] })
			builtAt := plan.shown(step).At
			if !builtAt.IsZero() && ((readDrifted && !builtAt.Before(i.since)) || slices.ContainsFunc(step.inputs, func(input *Step) bool { return changing[input] })) {
				changing[step], slots = true, append(slots, step.slots()...)
			}
		}
	}
	return slots
}
