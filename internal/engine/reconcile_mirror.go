package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"windrow/ingest"
	"windrow/internal/catalog"
	"windrow/internal/database"
	"windrow/internal/models"
	"windrow/schemas"
)

// mirror is an open connection to a table that has a stream's rows.
type mirror struct {
	*schemas.Mirror
	db      *database.DB
	rows    database.Rows
	columns []database.Column
	// by is nil where its rows cannot be told apart by time, and cheap says that an index serves that.
	by    *database.Range
	cheap bool
	// again lists the windows to extract again.
	again []schemas.Window
}

func (c *comparison) close() {
	for _, m := range c.mirrors {
		m.db.Close()
	}
}

func (c *comparison) openMirrors(ctx context.Context) error {
	for _, declared := range c.table.About.Reconcile.Mirrors[len(c.mirrors):] {
		db, err := database.Open(declared.SQL.URL)
		if err != nil {
			return err
		}
		m := &mirror{Mirror: declared, db: db, rows: database.Rows{Table: declared.SQL.Table, Query: declared.SQL.Query}}
		if err := c.describeMirror(ctx, m); err != nil {
			db.Close()
			return err
		}
		c.mirrors = append(c.mirrors, m)
	}
	return nil
}

func (c *comparison) describeMirror(ctx context.Context, m *mirror) (err error) {
	if m.columns, err = m.db.Columns(ctx, m.rows); err != nil || m.Time == nil {
		return err
	}
	switch by, usable := ingest.RangeBy(m.columns, m.Time); {
	case usable && m.Source != nil:
		m.by, m.cheap = &by, m.SQL.Mode == schemas.ByWindow || (by.Column.Indexed && m.SQL.Mode != schemas.FullRefresh)
	case usable:
		if m.by, m.cheap = &by, by.Column.Indexed || m.rows.Query != ""; !m.cheap {
			c.advice = "only `windrow reconcile` counts it in the database, which has no index for that; run " + m.db.CreateIndex(m.rows, by.Column.Name)
		}
	case m.Source == nil:
		if _, err = ingest.FindColumn(m.columns, m.Time.Name); err == nil {
			err = fmt.Errorf("the database's %s is no time; if it counts since 1970, write `time: {column: %[1]s, format: unix_ms}`", m.Time.Name)
		}
	}
	return err
}

// between is nil for a table without a time.
func (m *mirror) between(start, end int64) *database.Range {
	if m.by == nil {
		return nil
	}
	within := *m.by
	within.From, within.Until = time.Unix(max(start, 0), 0).In(m.Time.Zone), time.Unix(min(end, schemas.FarFuture), 0).In(m.Time.Zone)
	return &within
}

func (m *mirror) columnFor(name string) (string, error) {
	column, err := ingest.FindColumn(m.columns, m.Columns[name])
	return column.Name, err
}

func (c *comparison) compareMirrors(ctx context.Context, r *catalog.Reconciliation, step *Step) error {
	if c.borrows() || step.expired {
		return nil
	}
	ctx, cancel := c.limited(ctx, 10*time.Minute)
	defer cancel()
	if err := c.openMirrors(ctx); err != nil {
		return err
	}
	for _, m := range c.mirrors {
		// What is read whole each time is only ever behind by that long.
		counted := (m.by != nil || m.Time == nil) && (m.cheap || c.how == everything || len(c.latest[r.Subject].Mismatches) > 0)
		if counted && (m.Source == nil || m.Source.Range.Overlaps(step.Window)) {
			if err := c.compareMirror(ctx, r, step, m); err != nil {
				return err
			}
		}
	}
	return nil
}

// errSettling is a difference in a window that its source is still to read again. It is compared again later.
var errSettling = errors.New("settling")

// held returns how many of a mirror's rows a window should have, and where that count is from.
func (p *Plan) held(m *mirror, step *Step) (rows int64, place string) {
	if m.Source == nil {
		return step.Ledger.Accepted, atAccepted
	}
	for _, share := range p.snapshot.Raw.At(step.cell()) {
		if _, source := feedWithID(p.snapshot.Pulse, step.Table.Stream, share.Feed); source == m.Source {
			rows += share.Records - share.Untimed - share.Erased
		}
	}
	return rows, atStaged
}

func (c *comparison) compareMirror(ctx context.Context, r *catalog.Reconciliation, step *Step, m *mirror) error {
	ours, ourPlace := c.plan.held(m, step)
	// Where the table holds other rows than the source's, as with rejects, so do its sums.
	summed, sums, err := c.sumsOf(m, ours == step.Ledger.Accepted && step.kept)
	if err != nil {
		return err
	}
	theirs, totals, err := m.db.Totals(ctx, m.rows, m.between(step.Window.Start, step.Window.End), sums)
	if err != nil {
		return err
	}
	if purged, err := c.isPurged(ctx, m, step, theirs, ours); err != nil || purged {
		return err
	}
	if theirs > ours && theirs <= ours+step.Ledger.Erased { // It may still have those who have been erased here.
		addRows(r, atSource, theirs)
		return nil
	}
	before := len(r.Mismatches)
	if addRows(r, atSource, theirs); theirs != ours {
		addMismatch(r, "rows: %d in the database, and %d %s", theirs, ours, ourPlace)
	}
	if err := c.compareSums(ctx, r, step, summed, totals); err != nil || len(r.Mismatches) == before || m.Source == nil {
		return err
	}
	if c.how != everything && m.by != nil && c.Now().Before(time.Unix(step.Window.End, 0).Add(m.SQL.Reread)) {
		return errSettling
	}
	safe, err := c.mayExtract(ctx, m, step, ours-theirs)
	if last, earlier := &r.Mismatches[len(r.Mismatches)-1], c.latest[r.Subject]; !safe {
		last.Message += fmt.Sprintf("; if the database is right, and has not just dropped old rows, run `windrow rebuild %s --reread --from %s --to %[2]s`", r.Table, step.Label())
	} else if len(earlier.Mismatches) == 0 || c.Now().Sub(earlier.At) >= recheckAfter || c.how == everything {
		last.Message, m.again = last.Message+"; it is extracted again", append(m.again, step.Window)
	}
	return err
}

// isPurged reports whether the database has gone on, and no longer reaches back to a window.
func (c *comparison) isPurged(ctx context.Context, m *mirror, step *Step, theirs, ours int64) (bool, error) {
	if theirs > 0 || ours == 0 || m.by == nil {
		return false, nil
	}
	if older, err := m.db.Any(ctx, m.rows, *m.between(c.table.Stream.Start, step.Window.End)); err != nil || older {
		return false, err
	}
	return m.db.Any(ctx, m.rows, *m.between(step.Window.End, schemas.NoEnd))
}

// mayExtract reports whether reading a window again can drop no rows that staging is the last to have. A few may go
// where the database has all of the window before, which it would not if it were dropping old ones.
func (c *comparison) mayExtract(ctx context.Context, m *mirror, step *Step, lost int64) (bool, error) {
	inputs, err := c.catalog.Inputs(ctx, latestFeed(c.plan.snapshot.Pulse, c.table.Stream, m.Source).ID)
	if alone := ingest.ReadAlone(inputs, step.Window); err != nil || !alone || lost <= 0 || m.by == nil {
		return err == nil && alone, err
	}
	if ours, _ := c.plan.held(m, step); lost == ours || lost > max(10, ours/20) {
		return false, nil
	}
	earlier, ours := c.plan.lastHeldBefore(m, step)
	if ours == 0 && c.plan.archive.pastOf(c.table) != noPast {
		whole, err := c.Plan(ctx)
		if err != nil {
			return false, err
		}
		earlier, ours = whole.lastHeldBefore(m, step)
	}
	if ours == 0 {
		return false, nil
	}
	theirs, _, err := m.db.Totals(ctx, m.rows, m.between(earlier.Start, earlier.End), nil)
	return err == nil && theirs >= ours, err
}

// lastHeldBefore returns the last window before a step's that should have some of a mirror's rows, and how many.
func (p *Plan) lastHeldBefore(m *mirror, step *Step) (schemas.Window, int64) {
	for _, earlier := range slices.Backward(p.overlapping(step.Table, schemas.Window{Start: schemas.AllTime.Start, End: step.Window.Start})) {
		if rows, _ := p.held(m, earlier); rows > 0 {
			return earlier.Window, rows
		}
	}
	return schemas.Window{}, 0
}

func (c *comparison) sumsOf(m *mirror, wanted bool) (columns []schemas.Column, sums []database.Sum, _ error) {
	for _, column := range c.table.Stream.Columns {
		if wanted && slices.Contains(c.table.About.Reconcile.Sums, column.Name) {
			theirs, err := m.columnFor(column.Name)
			if err != nil {
				return nil, nil, err
			}
			columns, sums = append(columns, column), append(sums, database.Sum{Column: theirs, Float: column.Type.Float()})
		}
	}
	return columns, sums, nil
}

func (c *comparison) compareSums(ctx context.Context, r *catalog.Reconciliation, step *Step, columns []schemas.Column, theirs []string) error {
	if len(columns) == 0 {
		return nil
	}
	found, err := c.ClickHouse().Texts(ctx, models.Totals(rowsWithin(c.table, step.Window, c.liveName), columns))
	if err != nil {
		return err
	}
	for i, column := range columns {
		ours, measure := found[0][2*i], "sum("+column.Name+")"
		r.Figures = append(r.Figures, catalog.Figure{Measure: measure, Place: atSource, Value: theirs[i]}, catalog.Figure{Measure: measure, Place: c.ClickHouse().Name(), Value: ours})
		if !sumsAgree(column.Type, theirs[i], ours, found[0][2*i+1]) {
			addMismatch(r, "%s: %s in the database, and %s in clickhouse", measure, theirs[i], ours)
		}
	}
	return nil
}

// sumsAgree is exact, unless a side has floats. Those may differ by what single precision does to their magnitudes.
func sumsAgree(t schemas.Type, theirs, ours, magnitude string) bool {
	x, readTheirs := new(big.Rat).SetString(theirs)
	y, readOurs := new(big.Rat).SetString(ours)
	if !readTheirs || !readOurs {
		return false
	}
	_, fraction, _ := strings.Cut(theirs, ".")
	if floats := t.Float() || len(strings.TrimRight(fraction, "0")) > t.Scale; !floats {
		return x.Cmp(y) == 0
	}
	difference, _ := x.Sub(x, y).Float64()
	scale, _ := strconv.ParseFloat(magnitude, 64)
	return math.Abs(difference) <= 1e-7*scale
}
