package compact

import (
	"windrow/internal/vector"
	"windrow/schemas"
)

// place is a row among a window's batches.
type place struct{ batch, row int32 }

// deduplicate leaves one row for each key in the batches, and counts those that it drops.
func deduplicate(stream *schemas.Stream, batches []batch) (duplicates, conflicts int64) {
	keyIDs, winners := electWinners(stream, batches)
	fields := len(stream.Fields)
	kept := make([][]int32, len(batches))
	for b, ids := range keyIDs {
		// A kept row's number overwrites an id that has been read.
		kept[b] = ids[:0]
		for row, id := range ids {
			winner := winners[id]
			if winner == (place{int32(b), int32(row)}) {
				kept[b] = append(kept[b], int32(row))
				continue
			}
			duplicates++
			if stream.Version == schemas.None &&
				!vector.SameRow(batches[b].columns[:fields], row, batches[winner.batch].columns, int(winner.row)) {
				conflicts++
			}
		}
	}
	for b, rows := range kept {
		if len(rows) == batches[b].rows {
			continue
		}
		batches[b].rows = len(rows)
		for c, column := range batches[b].columns {
			batches[b].columns[c] = column.Take(rows)
		}
	}
	return duplicates, conflicts
}

// electWinners returns the id of each row's key, and the winning row of each id.
func electWinners(stream *schemas.Stream, batches []batch) (keyIDs [][]int32, winners []place) {
	rows := 0
	for _, b := range batches {
		rows += b.rows
	}
	lanes, key := make([]vector.Lane, len(stream.Key)), make([]*vector.Vector, len(stream.Key))
	for i, field := range stream.Key {
		lanes[i] = vector.LaneOf(stream.Fields[field].Type)
	}
	keys := vector.NewKeySet(lanes, rows)
	winners = make([]place, 0, rows)
	for b, current := range batches {
		for i, field := range stream.Key {
			key[i] = current.columns[field]
		}
		ids := make([]int32, current.rows)
		keys.Add(key, ids)
		if b == 0 {
			keys.Reserve(rows)
		}
		for row, id := range ids {
			if at := (place{int32(b), int32(row)}); int(id) == len(winners) {
				winners = append(winners, at)
			} else if beats(stream, batches, at, winners[id]) {
				winners[id] = at
			}
		}
		keyIDs = append(keyIDs, ids)
	}
	return keyIDs, winners
}

// beats applies the rule: the lowest position wins, or else the highest version and then position.
func beats(stream *schemas.Stream, batches []batch, challenger, holder place) bool {
	compare := func(column int) int {
		return vector.Compare(batches[challenger.batch].columns[column], int(challenger.row),
			batches[holder.batch].columns[column], int(holder.row))
	}
	position := len(stream.Fields)
	if stream.Version == schemas.None {
		return compare(position) < 0
	}
	if order := compare(stream.Version); order != 0 {
		return order > 0
	}
	return compare(position) > 0
}
