package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"windrow/internal/catalog"
	"windrow/schemas"
	"windrow/sinks"
)

// Verdict is what verifying found.
type Verdict struct {
	Checks []*Check `json:"checks"`
	// Notes say what could not be checked, and what is odd without being wrong.
	Notes []string `json:"notes"`
}

// Check is one kind of check: how many things it looked at, and what was wrong with them.
type Check struct {
	Name     string    `json:"name"`
	Checked  int       `json:"checked"`
	Problems []Problem `json:"problems"`
}

// Problems lists those of all checks.
func (v *Verdict) Problems() []Problem {
	var problems []Problem
	for _, check := range v.Checks {
		problems = append(problems, check.Problems...)
	}
	return problems
}

// verifier checks one snapshot. A builder may be at work meanwhile, so a difference counts only
// where the catalog has not moved on since.
type verifier struct {
	*Engine
	within                                          schemas.Window
	plan                                            *Plan
	files, offsets, ledgers, partitions, recomputed *Check
	notes                                           []string
	done, total                                     int64
}

// Verify checks the store against the catalog, the sinks against the catalog, and the published
// windows within a time against their definitions, from raw. It changes nothing that anyone reads.
func (e *Engine) Verify(ctx context.Context, within schemas.Window) (*Verdict, error) {
	epoch, building, err := e.catalog.Builder(ctx, e.Now())
	if err != nil {
		return nil, err
	}
	plan, err := e.Plan(ctx)
	if err != nil {
		return nil, err
	}
	verdict := &Verdict{}
	check := func(name string) *Check {
		verdict.Checks = append(verdict.Checks, &Check{Name: name, Problems: []Problem{}})
		return verdict.Checks[len(verdict.Checks)-1]
	}
	v := &verifier{
		Engine: e, plan: plan, within: within, notes: []string{},
		files: check("file checksums"), offsets: check("offset ranges"), ledgers: check("window ledgers"),
		partitions: check("published partitions"), recomputed: check("partitions recomputed from raw"),
	}
	outdated := 0
	for table, steps := range plan.Steps {
		for _, step := range steps {
			v.total += step.weight()
			if len(step.Places) > 0 && !table.Hidden() {
				outdated++
			}
		}
	}
	if outdated > 0 {
		v.notes = append(v.notes, fmt.Sprintf("%d windows are not up to date, and were not recomputed; `windrow plan` lists them", outdated))
	}
	for _, table := range e.tables {
		err = errors.Join(v.checkStates(ctx, table), v.checkSinks(ctx, table))
		if err == nil && table.Summary == nil {
			err = errors.Join(v.checkStaging(ctx, table), v.recompute(ctx, table))
		}
		if err != nil {
			return nil, err
		}
	}
	if !building {
		if err := v.checkNewest(ctx, epoch); err != nil {
			return nil, err
		}
	}
	verdict.Notes = v.notes
	return verdict, nil
}

// differs records a problem with a slot, unless it has been published again since the snapshot.
func (v *verifier) differs(ctx context.Context, check *Check, slot catalog.Slot, message string) error {
	current, err := v.catalog.Publication(ctx, slot)
	if err == nil && current == v.plan.snapshot.Published[slot] {
		check.Problems = append(check.Problems, Problem{slot.Table, v.label(slot.Cell), message})
	}
	return err
}

func (v *verifier) checkStaging(ctx context.Context, table *Table) error {
	files, err := v.catalog.Files(ctx, table.Name, v.plan.snapshot.Revision)
	if err != nil {
		return err
	}
	for _, file := range files {
		v.files.Checked++
		if _, err := v.store.Read(file); err != nil {
			v.files.Problems = append(v.files.Problems, Problem{Table: table.Name, Message: err.Error()})
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	advances, err := v.catalog.Advances(ctx, table.Name, false)
	if err != nil {
		return err
	}
	reached := map[int32]int64{}
	uncovered := func(partition int32, upTo int64) {
		v.offsets.Problems = append(v.offsets.Problems, Problem{Table: table.Name, Message: fmt.Sprintf(
			"partition %d: a commit ends at offset %d, and the next begins at %d", partition, reached[partition], upTo)})
	}
	for _, advance := range advances {
		v.offsets.Checked++
		if advance.From != reached[advance.Partition] {
			uncovered(advance.Partition, advance.From)
		}
		if advance.Lost {
			v.notes = append(v.notes, fmt.Sprintf("%s: Kafka had dropped offsets %d-%d of partition %d", table.Name, advance.From, advance.To.Next-1, advance.Partition))
		}
		reached[advance.Partition] = advance.To.Next
	}
	for partition, position := range v.plan.snapshot.Positions[table.Name] {
		if reached[int32(partition)] < position.Next {
			uncovered(int32(partition), position.Next)
		}
	}
	return nil
}

func (v *verifier) checkStates(ctx context.Context, table *Table) error {
	for slot, damage := range v.readStates(v.plan, table) {
		v.files.Checked++
		if damage != nil {
			if err := v.differs(ctx, v.files, slot, damage.Error()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *verifier) checkSinks(ctx context.Context, table *Table) error {
	if table.Sink == nil {
		return nil
	}
	for _, sink := range v.sinks {
		held, err := sink.Digests(ctx, table.Sink)
		if err != nil {
			return err
		}
		starts := slices.Collect(maps.Keys(held))
		for _, step := range v.plan.Steps[table] {
			starts = append(starts, step.Window.Start)
		}
		slices.Sort(starts)
		for _, start := range slices.Compact(starts) {
			slot := catalog.Slot{Cell: catalog.Cell{Table: table.Name, Start: start}, Place: sink.Name()}
			published, known := v.plan.snapshot.Published[slot]
			if (known && (published.Fingerprint == "" || published.Layout != table.layout)) || (!known && held[start].Rows == 0) {
				continue
			}
			v.partitions.Checked++
			if message := describeDifference(sink.Name(), held[start], digestOf(published), "were published"); message != "" {
				if err := v.differs(ctx, v.partitions, slot, message); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// checkNewest compares each view of the newest partition with that partition. A builder moves views
// only after a round, so a difference counts only if none has been at work since the epoch.
func (v *verifier) checkNewest(ctx context.Context, epoch int64) error {
	var problems []Problem
	for _, table := range v.tables {
		if table.Sink == nil || table.Sink.Newest == "" || v.plan.snapshot.Unswapped[table.Name] {
			continue
		}
		for _, sink := range v.sinks {
			newest := catalog.Slot{Cell: catalog.Cell{Table: table.Name, Start: v.plan.outline(table, sink.Name()).Newest}, Place: sink.Name()}
			published := v.plan.snapshot.Published[newest]
			if published.Fingerprint == "" {
				continue
			}
			shown, err := sink.NewestDigest(ctx, table.Sink)
			if err != nil {
				return err
			}
			v.partitions.Checked++
			if message := describeDifference("the view in "+sink.Name(), shown, digestOf(published), "are the newest"); message != "" {
				problems = append(problems, Problem{Table: table.Name, Message: message})
			}
		}
	}
	latest, _, err := v.catalog.Builder(ctx, v.Now())
	if latest == epoch {
		v.partitions.Problems = append(v.partitions.Problems, problems...)
	}
	return err
}

func digestOf(published catalog.Publication) sinks.Digest {
	return sinks.Digest{Rows: published.Rows, Checksum: published.Checksum}
}

func describeDifference(sink string, held, want sinks.Digest, wantedAs string) string {
	switch {
	case held == want:
		return ""
	case held.Rows < 0:
		return sink + " holds a file that cannot be read"
	case held.Rows != want.Rows:
		return fmt.Sprintf("%s holds %d rows, and %d %s", sink, held.Rows, want.Rows, wantedAs)
	default:
		return fmt.Sprintf("%s holds other rows than the %d that %s", sink, want.Rows, wantedAs)
	}
}
