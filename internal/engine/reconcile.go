package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"windrow/internal/alerts"
	"windrow/internal/catalog"
	"windrow/schemas"
	"windrow/sinks"
)

const (
	// recheckAfter is how long a mismatch, or a table without windows, is left before it is compared again.
	recheckAfter = time.Hour
	searchEvery  = 24 * time.Hour
	// wholeTable stands for the window of what is said of no window in particular.
	wholeTable = -1
)

// The measure that every reconciliation has, and the places beside the sinks.
const (
	measureRows = "rows"
	atSource    = "source"
	atStaged    = "staged"
	atAccepted  = "accepted"
	atBuilt     = "built"
)

// thoroughness says what is compared, beside each closed window that has not been since it was built.
type thoroughness uint8

const (
	whatIsDue thoroughness = iota
	andMismatches
	everything
)

// reconciler compares what one plan says is published with the sources and the sinks. It needs no lease.
type reconciler struct {
	*Engine
	plan *Plan
	how  thoroughness
	// within is the time whose windows are compared.
	within schemas.Window
	made   []catalog.Reconciliation
	// mended says that something has been extracted again, or is for a builder to repair.
	mended bool
}

// Reconciled is a reconciliation as people read it.
type Reconciled struct {
	Table string `json:"table"`
	// Window is empty for what is said of the whole table.
	Window     string           `json:"window,omitempty"`
	At         time.Time        `json:"at"`
	Figures    []catalog.Figure `json:"figures"`
	Mismatches []Problem        `json:"mismatches"`
	Warnings   []Problem        `json:"warnings"`
}

// Measures lists those that it has figures of.
func (r Reconciled) Measures() (measures []string) {
	for _, figure := range r.Figures {
		if !slices.Contains(measures, figure.Measure) {
			measures = append(measures, figure.Measure)
		}
	}
	return measures
}

// Figure returns a place's value of a measure, or of any if that is empty. It is empty if there is none.
func (r Reconciled) Figure(measure, place string) string {
	for _, figure := range r.Figures {
		if figure.Place == place && (figure.Measure == measure || measure == "") {
			return figure.Value
		}
	}
	return ""
}

// Reconcile compares the closed windows within a time, of the chosen tables or all, and searches those for duplicates.
// It returns what it found, after mending what it can.
func (e *Engine) Reconcile(ctx context.Context, selectors []string, within schemas.Window) ([]Reconciled, error) {
	tables, err := e.choose(selectors)
	if err != nil {
		return nil, err
	}
	if err := e.mustBeActive(ctx); err != nil {
		return nil, err
	}
	r, err := e.reconcile(ctx, tables, within, everything)
	if err == nil {
		err = e.followUp(ctx, r)
	}
	return e.describeReconciliations(r.made), e.conclude(ctx, err)
}

// followUp has the history published and what was mended built, and compares that again.
func (e *Engine) followUp(ctx context.Context, r *reconciler) (err error) {
	for rounds := 0; len(r.made) > 0 && err == nil; rounds++ {
		if err = e.request(ctx, catalog.Selection{Patient: true}); !r.mended || rounds > 0 || err != nil {
			break
		}
		r, err = e.reconcile(ctx, e.declared(), schemas.AllTime, andMismatches)
	}
	return err
}

// RecentReconciliations returns the last so many, oldest first.
func (e *Engine) RecentReconciliations(ctx context.Context, count int) ([]Reconciled, error) {
	made, err := e.catalog.LastReconciliations(ctx, count)
	return e.describeReconciliations(made), err
}

func (e *Engine) describeReconciliations(made []catalog.Reconciliation) []Reconciled {
	described := []Reconciled{}
	for _, r := range made {
		d := Reconciled{Table: r.Table, At: r.At.In(e.project.Zone), Figures: append([]catalog.Figure{}, r.Figures...), Mismatches: []Problem{}, Warnings: []Problem{}}
		if r.Start != wholeTable {
			d.Window = e.label(r.Cell)
		}
		for _, m := range r.Mismatches {
			if problem := mismatchProblem(e.table(r.Table), r.Table, m); m.Warn {
				d.Warnings = append(d.Warnings, problem)
			} else {
				d.Mismatches = append(d.Mismatches, problem)
			}
		}
		described = append(described, d)
	}
	return described
}

func (e *Engine) reconcile(ctx context.Context, tables []*Table, within schemas.Window, how thoroughness) (r *reconciler, err error) {
	if how == everything {
		e = e.withoutArchive()
	}
	r = &reconciler{Engine: e, how: how, within: within}
	for _, table := range tables {
		if r.plan, err = e.Current(ctx); err != nil {
			return r, err
		}
		if err := r.reconcileTable(about(ctx, table.Name, ""), table); err != nil {
			return r, err
		}
	}
	return r, nil
}

// reconcileTable records why it could not compare, unless that is an outage, which the builder tells of.
func (r *reconciler) reconcileTable(ctx context.Context, table *Table) error {
	if table.isView() || r.plan.leavesAlone(table) || r.plan.snapshot.Unswapped[table.Name] {
		return nil
	}
	latest, err := r.catalog.LatestReconciliations(ctx, table.Name, r.plan.archive.pastOf(table).summedUp())
	if err != nil {
		return err
	}
	general := catalog.Reconciliation{Table: table.Name, Start: wholeTable, At: r.Now()}
	c := &comparison{reconciler: r, table: table, latest: latest}
	defer c.close()
	before := latest[general.Subject]
	if len(before.Mismatches) > 0 && !before.Mismatches[0].Warn && !c.due(general.Subject, "", 0) {
		return nil // It would only fail again.
	}
	if err := c.compareAll(ctx, len(before.Mismatches) > 0); ctx.Err() != nil || (err != nil && sinks.Unavailable(err.Error())) {
		return errors.Join(err, ctx.Err())
	} else if err != nil {
		general.Mismatches = []catalog.Mismatch{{Start: wholeTable, Message: "it could not be reconciled: " + err.Error()}}
	} else if c.advice != "" {
		general.Mismatches = []catalog.Mismatch{{Start: wholeTable, Message: c.advice, Warn: true}}
	}
	if !slices.Equal(general.Mismatches, before.Mismatches) || (len(before.Mismatches) > 0 && (r.how == everything || !before.Mismatches[0].Warn)) {
		c.found = append(c.found, general)
	}
	r.made = append(r.made, c.found...)
	if err := r.catalog.Reconciled(ctx, c.found); err != nil {
		return err
	}
	return errors.Join(r.raise(ctx, c.news()), c.mend(ctx))
}

// comparison is the reconciling of one table.
type comparison struct {
	*reconciler
	table  *Table
	latest map[catalog.Subject]catalog.Reconciliation
	found  []catalog.Reconciliation
	// mirrors is nil until they are needed, and advice says why one is not counted unasked.
	mirrors []*mirror
	advice  string
}

func (c *comparison) due(subject catalog.Subject, fingerprint string, every time.Duration) bool {
	last, known := c.latest[subject]
	age := c.Now().Sub(last.At)
	switch {
	case c.how == everything || !known:
		return true
	case len(last.Mismatches) > 0 && subject.Start == wholeTable && !subject.Duplicates:
		return c.how == andMismatches || age >= inspectEvery
	case len(last.Mismatches) > 0:
		return c.how == andMismatches || age >= recheckAfter || (last.Fingerprint != fingerprint && every == 0)
	}
	return age >= every && last.Fingerprint != fingerprint
}

// compareAll looks at the mirrors anyway if told to, as only they can say whether what was wrong with them is over.
func (c *comparison) compareAll(ctx context.Context, anyway bool) (err error) {
	if anyway && !c.borrows() {
		opening, cancel := c.limited(ctx, time.Minute)
		defer cancel()
		err = c.openMirrors(opening)
	}
	if err == nil {
		err = c.compareWindows(ctx)
	}
	if err == nil {
		err = c.searchWhole(ctx)
	}
	return err
}

// limited ends at the table's timeout, or else after so long, as a database may be locked.
func (c *comparison) limited(ctx context.Context, usual time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, cmp.Or(c.table.About.Timeout, usual))
}

func (c *comparison) compareWindows(ctx context.Context) error {
	var held []map[int64]int64
	for _, step := range c.plan.Steps[c.table] {
		every, subject := time.Duration(0), catalog.Subject{Cell: step.cell()}
		if whole := c.table.Grid.Whole(); whole && c.how == whatIsDue {
			every = recheckAfter
		} else if !whole && (!step.Closed || !step.Window.Overlaps(c.within)) {
			continue
		}
		if !c.table.About.Reconcile.Counts || step.due() || step.Blocker != nil || len(step.slots()) == 0 || !c.due(subject, step.Fingerprint, every) {
			continue
		}
		for _, sink := range c.sinksOf(c.table)[len(held):] {
			rows, err := sink.Rows(ctx, c.table.Sink)
			if held = append(held, rows); err != nil {
				return err
			}
		}
		r := &catalog.Reconciliation{Subject: subject, Fingerprint: step.Fingerprint, At: c.Now()}
		c.compareSinks(r, step, held)
		if err := c.compareMirrors(ctx, r, step); errors.Is(err, errSettling) {
			continue
		} else if err != nil {
			return err
		}
		if err := c.keep(ctx, r, step); err != nil {
			return err
		}
	}
	return nil
}

func addRows(r *catalog.Reconciliation, place string, rows int64) {
	r.Figures = append(r.Figures, catalog.Figure{Measure: measureRows, Place: place, Value: strconv.FormatInt(rows, 10)})
}

func addMismatch(r *catalog.Reconciliation, format string, args ...any) {
	r.Mismatches = append(r.Mismatches, catalog.Mismatch{Start: r.Start, Message: fmt.Sprintf(format, args...)})
}

func (c *comparison) compareSinks(r *catalog.Reconciliation, step *Step, held []map[int64]int64) {
	built, builtAs := c.plan.shown(step).Rows, atBuilt
	if c.table.isStream() {
		staged := rawOf(c.plan.snapshot.Raw.At(step.cell())).Records
		if step.expired {
			staged = step.Ledger.Staged
		}
		if addRows(r, atStaged, staged); !step.Ledger.Balances() || step.Ledger.Staged != staged {
			addMismatch(r, "%d records are staged, and the ledger has %+v", staged, step.Ledger.Counts)
		}
		built, builtAs = step.Ledger.Accepted, atAccepted
	}
	addRows(r, builtAs, built)
	for i, sink := range c.sinksOf(c.table) {
		if !step.kept {
			break
		}
		if addRows(r, sink.Name(), held[i][r.Start]); held[i][r.Start] != built {
			addMismatch(r, "rows: %d in %s, and %d %s", held[i][r.Start], sink.Name(), built, builtAs)
		}
	}
}

// keep drops a mismatch that may only be of a window that has been built again since the plan.
func (c *comparison) keep(ctx context.Context, r *catalog.Reconciliation, step *Step) error {
	if len(r.Mismatches) > 0 {
		now, err := c.Current(ctx)
		if err != nil {
			return err
		}
		if again := now.stepAt(c.table, r.Start); again == nil || again.due() || now.snapshot.Unswapped[r.Table] || now.shown(again) != c.plan.shown(step) {
			return nil
		}
	}
	c.found = append(c.found, *r)
	return nil
}

// news tells of mismatches at once, as they may be mended before anyone looks, and of windows that are done.
func (c *comparison) news() catalog.Post {
	post := catalog.Post{Incidents: map[string]alerts.Alert{}}
	wanted := slices.ContainsFunc(c.project.Target.Alerts, func(r *schemas.Receiver) bool { return slices.Contains(r.Kinds, schemas.AlertSuccess) })
	for _, r := range c.found {
		addMismatches(post.Incidents, c.table, r)
		if wanted && len(r.Mismatches) == 0 && r.Start != wholeTable && c.latest[r.Subject].Fingerprint != r.Fingerprint {
			rows := c.plan.shown(c.plan.stepAt(c.table, r.Start)).Rows
			post.Events = append(post.Events, alertOf(schemas.AlertSuccess, c.table, r.Start, fmt.Sprintf("it is published and reconciled, with %d rows", rows), "status"))
		}
	}
	return post
}

// mend has the mirrors extract again what they can. A builder finds the rest when it next inspects the sinks.
func (c *comparison) mend(ctx context.Context) error {
	c.mended = c.mended || slices.ContainsFunc(c.found, func(r catalog.Reconciliation) bool { return r.Start != wholeTable && len(r.Mismatches) > 0 })
	for _, m := range c.mirrors {
		for _, window := range m.again {
			job := c.job("extract", c.table.Stream, m.Source)
			job.Once = true
			if err := c.read(ctx, job, window); err != nil {
				return err
			}
		}
	}
	return nil
}
