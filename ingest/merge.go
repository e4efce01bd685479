package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"time"

	"windrow/stage"
)

const (
	// SmallFile is the size under which a topic's staged files are merged.
	SmallFile = 2 << 20
	// filesPerTier is how many of about one size make a larger one, so that no record is copied more than a few times.
	filesPerTier = 16
	// FewestMerged of any size do, once their window has been over for settlesAfter.
	FewestMerged = 4
	settlesAfter = time.Hour
	// mostMerged bounds the memory of a merge, and mostMergedWindows keeps it to one file.
	mostMerged, mostMergedWindows = 64 << 20, 64
)

// smallFile is a staged file's parts.
type smallFile []stage.Part

// PlanMerges groups the parts of a feed's small files, which come file by file, into those to merge.
// Files go together by their last window, as a window is read at once.
func PlanMerges(parts []stage.Part, now time.Time) (merges [][]stage.Part) {
	byWindow := map[int64][]smallFile{}
	for _, file := range ByFile(parts) {
		end := file[len(file)-1].Window.End
		byWindow[end] = append(byWindow[end], file)
	}
	for _, end := range slices.Sorted(maps.Keys(byWindow)) {
		tiers, enough := map[int][]smallFile{}, filesPerTier
		for _, file := range byWindow[end] {
			tier := bits.Len64(uint64(file[0].File.Size)) / 4
			if end < now.Add(-settlesAfter).Unix() {
				tier, enough = 0, FewestMerged
			}
			tiers[tier] = append(tiers[tier], file)
		}
		for _, tier := range slices.Sorted(maps.Keys(tiers)) {
			if files := fitting(tiers[tier]); len(files) >= enough {
				merges = append(merges, slices.Concat(files...))
			}
		}
	}
	return merges
}

// fitting leaves out the files that would bring too many windows together.
func fitting(files []smallFile) []smallFile {
	windows := map[int64]bool{}
	return slices.DeleteFunc(files, func(file smallFile) bool {
		with := maps.Clone(windows)
		for _, part := range file {
			with[part.Window.Start] = true
		}
		if len(with) <= mostMergedWindows {
			windows = with
		}
		return len(with) > mostMergedWindows
	})
}

// merging is records on their way from some files into one.
type merging struct {
	*stage.Batch
	arena
	files []string
}

// Merge replaces whole files by fewer with the same records, so that no fingerprint changes, and returns how many fewer.
// Only files with the same writer schemas go together.
func (j *Job) Merge(ctx context.Context, parts []stage.Part) (fewer int, _ error) {
	for len(parts) > 0 {
		bySchemas, rest, err := j.gather(ctx, parts)
		if err != nil {
			return fewer, err
		}
		for _, m := range bySchemas {
			if len(m.files) == 1 {
				continue
			}
			commit := stage.Commit{Feed: parts[0].Feed, Merged: m.files}
			if commit.Files, err = m.Write(j.Store, time.Now()); err == nil {
				err = j.commitOrDelete(ctx, commit)
			}
			if errors.Is(err, stage.ErrMoved) || errors.Is(err, stage.ErrOutdated) { // Another process has merged or restaged them.
				return fewer, nil
			} else if err != nil {
				return fewer, err
			}
			fewer += len(m.files) - len(commit.Files)
		}
		parts = rest
	}
	return fewer, nil
}

// gather reads as many whole files as fit in memory, and returns the parts of the others.
func (j *Job) gather(ctx context.Context, parts []stage.Part) (bySchemas map[string]*merging, rest []stage.Part, _ error) {
	bySchemas = map[string]*merging{}
	for i, part := range parts {
		held := 0
		for _, m := range bySchemas {
			held += m.Size()
		}
		if held >= min(mostMerged, max(2*j.Stream.BatchSize, SmallFile)) && part.File != parts[i-1].File {
			return bySchemas, parts[i:], nil
		}
		var into *merging
		err := j.Store.Scan(part, func(writers stage.Schemas) {
			key := fmt.Sprintf("%q", writers)
			if into = bySchemas[key]; into == nil {
				into = &merging{Batch: stage.NewBatch(j.Stream, j.Source)}
				bySchemas[key], into.Schemas = into, writers
			}
		}, func(record *stage.Record) { into.Add(into.copy(record), part.Window.Start, true) })
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, nil, err
		}
		part.Untimed = max(part.Untimed-part.Erasing.Untimed, 0)
		into.CountUntimed(part.Segment)
		into.files = slices.Compact(append(into.files, part.File.Name))
	}
	return bySchemas, nil, nil
}
