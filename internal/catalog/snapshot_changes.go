package catalog

import (
	"cmp"
	"maps"
	"slices"

	"windrow/stage"
)

// This file reads a snapshot's windows, or only those that have changed since an earlier one.

// touch goes with each change to a cell's publications, in a transaction that ends in noteChange.
func touch(tx *txn, cell Cell) {
	tx.exec(`INSERT INTO touched SELECT $1, $2, changes + 1 FROM store WHERE TRUE `+retouched, cell.Table, cell.Start)
}

// touchWhere is touch for the cells of all publications that meet a condition.
func touchWhere(tx *txn, condition string, values ...any) {
	tx.exec(`INSERT INTO touched SELECT DISTINCT table_name, window_start, changes + 1 FROM publications, store WHERE `+condition+` `+retouched, values...)
}

const retouched = `ON CONFLICT (table_name, window_start) DO UPDATE SET change = excluded.change`

func (s *Snapshot) readPublished(tx *txn, earlier *Snapshot, stretches Stretches) {
	published, frozen := map[Slot]*Publication{}, map[Cell]*Frozen{}
	filters := stretches.filters(earlier == nil)
	if s.names = map[string]string{}; earlier != nil {
		s.Published, s.Frozen, s.Places, s.names, s.Changed = earlier.Published, earlier.Frozen, earlier.Places, earlier.names, map[Cell]bool{}
		var cell Cell
		if tx.each(`SELECT table_name, window_start FROM touched WHERE change > $1`, args{earlier.Changes}, func() { s.Changed[cell] = true }, &cell.Table, &cell.Start); len(s.Changed) > 0 {
			filters = append(filters, filter{`(%[1]s, window_start) IN (SELECT table_name, window_start FROM touched WHERE change > $1)`, args{earlier.Changes}})
		}
	}
	for cell := range s.Changed {
		for _, place := range s.Places {
			if _, had := s.Published.Find(Slot{cell, place}); had {
				published[Slot{cell, place}] = nil
			}
		}
	}
	for _, f := range filters {
		for slot, p := range readPublications(tx, f.on("table_name"), f.values...) {
			slot.Table, slot.Place, p.Definition, p.Layout = s.intern(slot.Table), s.intern(slot.Place), s.intern(p.Definition), s.intern(p.Layout)
			published[slot] = &p
			s.notePlace(slot.Place)
		}
		readFrozen(tx, frozen, f.on("stream"), f.values...)
	}
	s.Published, s.Frozen = s.Published.With(published), s.Frozen.With(frozen)
}

func (s *Snapshot) intern(name string) string {
	if _, known := s.names[name]; !known {
		s.names[name] = name
	}
	return s.names[name]
}

func (s *Snapshot) notePlace(place string) {
	if !slices.Contains(s.Places, place) {
		s.Places = append(slices.Clip(s.Places), place)
	}
}

func (s *Snapshot) readRaw(tx *txn, earlier *Snapshot, stretches Stretches) {
	sameFeeds := func(a, b []stage.Feed) bool {
		return slices.EqualFunc(a, b, func(a, b stage.Feed) bool { return a.ID == b.ID && a.Source == b.Source })
	}
	read := map[Cell]*[]Share{}
	if earlier == nil || !maps.EqualFunc(s.Feeds, earlier.Feeds, sameFeeds) {
		s.Changed = nil
	} else if s.Raw = earlier.Raw; s.Revision != earlier.Revision {
		s.readShares(tx, read, `revision > $1`, earlier.Revision)
		for cell := range read {
			s.Changed[cell] = true
		}
	}
	for _, f := range stretches.filters(s.Changed == nil) {
		s.readShares(tx, read, f.on("stream"), f.values...)
	}
	s.Raw = s.Raw.With(read)
}

// readShares puts each that meets a condition in place of its feed's earlier one.
func (s *Snapshot) readShares(tx *txn, read map[Cell]*[]Share, condition string, values ...any) {
	var cell Cell
	var raw Share
	tx.each(`SELECT stream, window_start, id, records, tombstones, untimed, erased, digest FROM raw_windows JOIN feeds ON id = feed_id WHERE `+condition, values, func() {
		shares := s.Raw.At(cell)
		if earlier, again := read[cell]; again {
			shares = *cmp.Or(earlier, new([]Share))
		}
		shares = slices.DeleteFunc(slices.Clone(shares), func(share Share) bool { return share.Feed == raw.Feed })
		if raw.Records > 0 {
			shares = append(shares, raw)
		}
		slices.SortFunc(shares, func(a, b Share) int { return cmp.Compare(a.Feed, b.Feed) })
		if read[cell] = &shares; len(shares) == 0 {
			read[cell] = nil
		}
	}, &cell.Table, &cell.Start, &raw.Feed, &raw.Records, &raw.Tombstones, &raw.Untimed, &raw.Erased, bits{&raw.Digest})
}
