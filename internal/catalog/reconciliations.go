package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"windrow/schemas"
)

// Reconciliation is one comparison of a window's counts, or one search of a whole table for duplicates.
type Reconciliation struct {
	Subject
	// Fingerprint is that of the window as it was compared.
	Fingerprint string
	At          time.Time
	Figures     []Figure
	Mismatches  []Mismatch
}

// Subject is what is reconciled. A search for duplicates has no Start.
type Subject struct {
	Cell
	Duplicates bool
}

// Figure is what one place says of one measure. Its Value is an exact number.
type Figure struct {
	Measure string `json:"measure"`
	Place   string `json:"place"`
	Value   string `json:"value"`
}

// Mismatch is a disagreement about the window with a Start.
type Mismatch struct {
	Start   int64  `json:"start"`
	Message string `json:"message"`
	// Warn says that it may be as it should be.
	Warn bool `json:"warn,omitempty"`
}

func (s Subject) kind() string {
	if s.Duplicates {
		return "duplicates"
	}
	return "counts"
}

// Reconciled records reconciliations, each in place of the latest of its subject.
func (c *Catalog) Reconciled(ctx context.Context, all []Reconciliation) error {
	if len(all) == 0 {
		return nil
	}
	return c.write(ctx, func(tx *txn) error {
		for _, r := range all {
			figures, err := json.Marshal(r.Figures)
			var mismatches []byte
			if err == nil && len(r.Mismatches) > 0 {
				mismatches, err = json.Marshal(r.Mismatches)
			}
			if err != nil {
				return err
			}
			tx.exec(`UPDATE reconciliations SET latest = FALSE WHERE latest AND table_name = $1 AND window_start = $2 AND kind = $3`, r.Table, r.Start, r.kind())
			tx.exec(`INSERT INTO reconciliations (table_name, window_start, kind, fingerprint, checked_at, figures, mismatches) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
				r.Table, r.Start, r.kind(), r.Fingerprint, r.At.UnixMilli(), string(figures), string(mismatches))
			if len(mismatches) > 0 && !r.Duplicates { // Plans are to hold the window again.
				touch(tx, r.Cell)
			}
		}
		noteChange(tx)
		return nil
	})
}

// LatestReconciliations returns that of each of a table's subjects, but for the windows that start within a time.
func (c *Catalog) LatestReconciliations(ctx context.Context, table string, but schemas.Window) (latest map[Subject]Reconciliation, err error) {
	latest = map[Subject]Reconciliation{}
	err = c.read(ctx, func(tx *txn) {
		before := readReconciliations(tx, `latest AND table_name = $1 AND window_start < $2`, table, but.Start)
		for _, r := range append(before, readReconciliations(tx, `latest AND table_name = $1 AND window_start >= $2`, table, but.End)...) {
			latest[r.Subject] = r
		}
	})
	return latest, err
}

// Agreeing returns the fingerprint with which each of a table's windows within a time was last compared, unless that found a mismatch.
func (c *Catalog) Agreeing(ctx context.Context, table string, within schemas.Window) (map[int64]string, error) {
	fingerprints := map[int64]string{}
	return fingerprints, c.read(ctx, func(tx *txn) {
		var start int64
		var fingerprint string
		tx.each(`SELECT window_start, fingerprint FROM reconciliations WHERE latest AND table_name = $1 AND window_start >= $2 AND window_start < $3
			AND kind = 'counts' AND mismatches = ''`, args{table, within.Start, within.End}, func() { fingerprints[start] = fingerprint }, &start, &fingerprint)
	})
}

// Reconciliations returns those that were made within a time, oldest first.
func (c *Catalog) Reconciliations(ctx context.Context, within schemas.Window) (all []Reconciliation, err error) {
	err = c.read(ctx, func(tx *txn) {
		all = readReconciliations(tx, `checked_at >= $1 AND checked_at < $2`, within.Start*1000, within.End*1000)
	})
	return all, err
}

// LastReconciliations returns the last so many, oldest first.
func (c *Catalog) LastReconciliations(ctx context.Context, count int) (all []Reconciliation, err error) {
	err = c.read(ctx, func(tx *txn) {
		all = readReconciliations(tx, `id IN (SELECT id FROM reconciliations ORDER BY id DESC LIMIT $1)`, count)
	})
	return all, err
}

// ReconciledSince returns the ID of the last reconciliation, and when those after another ID were made.
func (c *Catalog) ReconciledSince(ctx context.Context, after int64) (last int64, made schemas.Window, err error) {
	err = c.read(ctx, func(tx *txn) {
		tx.get(`SELECT coalesce(max(id), $1), coalesce(min(checked_at) / 1000, 0), coalesce(max(checked_at) / 1000 + 1, 0) FROM reconciliations WHERE id > $1`,
			args{after}, &last, &made.Start, &made.End)
	})
	return last, made, err
}

func readReconciliations(tx *txn, condition string, values ...any) (all []Reconciliation) {
	var r Reconciliation
	var figures, mismatches []byte
	tx.each(`SELECT table_name, window_start, kind = 'duplicates', fingerprint, checked_at, figures, mismatches FROM reconciliations WHERE `+condition+` ORDER BY id`,
		values, func() {
			r.Figures, r.Mismatches = nil, nil
			if tx.err = json.Unmarshal(figures, &r.Figures); len(mismatches) > 0 {
				tx.err = errors.Join(tx.err, json.Unmarshal(mismatches, &r.Mismatches))
			}
			all = append(all, r)
		}, &r.Table, &r.Start, &r.Duplicates, &r.Fingerprint, millis{&r.At}, &figures, &mismatches)
	return all
}
