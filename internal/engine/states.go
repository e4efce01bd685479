package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"slices"

	"windrow/internal/catalog"
	"windrow/schemas"
	"windrow/stage"
)

func objectOf(state catalog.Publication) stage.Object {
	return stage.Object{Name: state.Object, Checksum: state.Checksum}
}

// stateOf returns a step's stored delta or state. That of no events has no name.
func (r *round) stateOf(step *Step) catalog.Publication {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if state, fresh := r.states[step]; fresh {
		return state
	}
	return r.plan.snapshot.Published.At(step.slot(inStore))
}

func (x *building) storesState() bool {
	return x.made.fold != nil && slices.Contains(x.step.Places, inStore)
}

// storeState takes a new name each time, as the catalog names the old state until this one is recorded.
func (x *building) storeState() error {
	if !x.storesState() {
		return nil
	}
	if fold := x.made.fold; fold.Groups() > 0 {
		object, err := x.store.Put(fmt.Sprintf("folds/%s/%d-%s.arrows", x.step.Table.Name, x.step.Window.Start, rand.Text()[:10]), fold.WriteState)
		if err != nil {
			return err
		}
		x.stored = catalog.Publication{Rows: int64(fold.Groups()), Object: object.Name, Checksum: object.Checksum}
	}
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.states[x.step] = x.stored
	return nil
}

// dropOldState deletes the state that the catalog named before, once no round can still read it.
func (r *round) dropOldState(step *Step) {
	old := r.plan.snapshot.Published.At(step.slot(inStore)).Object
	if r.outer == nil {
		r.deleteState(old)
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.outer.outdated = append(r.outer.outdated, old)
}

func (b *builder) deleteState(name string) {
	if name == "" {
		return
	}
	if err := b.store.Delete(name); err != nil {
		b.Log.Warn("an outdated state could not be deleted", "error", err)
	}
}

// readStates reads each state that a table has in the store, and yields what is wrong with it, or nil.
func (e *Engine) readStates(plan *Plan, table *Table) iter.Seq2[catalog.Slot, error] {
	return func(yield func(catalog.Slot, error) bool) {
		for _, step := range plan.Steps[table] {
			slot := step.slot(inStore)
			if object := objectOf(plan.snapshot.Published.At(slot)); object.Name != "" {
				if !yield(slot, e.store.Check(object)) {
					return
				}
			}
		}
	}
}

// doubtDamagedStates has each damaged state of the summaries made again from raw. It looks at all of
// them, as a chain that found them one by one would need a round for each.
func (b *builder) doubtDamagedStates(ctx context.Context, summaries map[*schemas.Summary]bool) error {
	if len(summaries) == 0 {
		return nil
	}
	plan, err := b.Plan(ctx)
	if err != nil {
		return err
	}
	var slots []catalog.Slot
	for _, table := range b.tables {
		if !summaries[table.Summary] {
			continue
		}
		for slot, err := range b.readStates(plan, table) {
			if errors.Is(err, stage.ErrDamaged) {
				slots = append(slots, slot)
			}
		}
	}
	return b.lease.Doubt(ctx, DamagedState, slots...)
}
