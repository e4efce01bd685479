package engine

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"windrow/schemas"
)

const activationsSearched = 100

// Definition is what the project says of a table, and has said.
type Definition struct {
	// Text is as people wrote it, and SQL as it is run for the newest window.
	Text   string      `json:"text"`
	SQL    string      `json:"sql"`
	Checks []CheckView `json:"checks"`
	// Versions has the newest first.
	Versions []Version `json:"versions"`
}

// CheckView is a check, and how many windows fail it now.
type CheckView struct {
	Name    string `json:"name"`
	Of      string `json:"of,omitempty"`
	Warn    bool   `json:"warn"`
	Text    string `json:"text"`
	Place   string `json:"place"`
	Failing int    `json:"failing"`
}

// Version is a change to a table's definition.
type Version struct {
	// Activated is nil for one that is only in the project's files.
	Activated *time.Time `json:"activated"`
	// Diff is a unified one from the version before, and empty for the first.
	Diff string `json:"diff"`
}

// Definition contacts no server.
func (v *View) Definition(ctx context.Context, t *TableView) (*Definition, error) {
	about, conceal := t.table.About, v.engine.project.Conceal
	d := &Definition{Text: conceal(about.Text), SQL: v.compiled(t.table, nil).SQL, Checks: []CheckView{}, Versions: []Version{}}
	if t.table.isStream() { // Columns tells of those.
		d.Text = strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(d.Text)), func(line string) bool { return strings.HasPrefix(line, "columns.") }), "")
	}
	for _, check := range about.Checks {
		view := CheckView{Name: check.Name, Of: check.Of, Warn: check.Warn, Text: conceal(strings.TrimPrefix(check.Text, check.Name+" ")), Place: filepath.Base(check.Place)}
		for _, violation := range v.Status.Violations {
			if violation.Table == t.Name && violation.Check == check.Name && violation.Of == check.Of {
				view.Failing++
			}
		}
		d.Checks = append(d.Checks, view)
	}
	activations, err := v.engine.catalog.Activations(ctx, activationsSearched)
	last := ""
	add := func(text string, activated *time.Time) {
		if text == "" || text == last {
			return
		}
		version := Version{Activated: activated}
		if last != "" {
			version.Diff = string(diff.Diff("before", []byte(last), "after", []byte(text)))
		}
		d.Versions, last = append(d.Versions, version), text
	}
	for _, activation := range activations {
		add(conceal(activation.Texts[t.Name]), new(activation.At.In(t.Grid.Zone)))
	}
	add(v.engine.project.Texts()[t.Name], nil)
	slices.Reverse(d.Versions)
	return d, err
}

// ColumnView is a column as readers see it. Its Type is empty while that is not known.
type ColumnView struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Description string `json:"description"`
}

// Columns returns each declared table's. A table that ClickHouse could not type has those that the
// project lists, and the error is that of the first such.
func (e *Engine) Columns(ctx context.Context) (map[string][]ColumnView, error) {
	own := e.withOwnTables()
	plan, err := own.Recent(ctx)
	if err == nil {
		err = own.newTypist().typeTables(ctx, plan)
	}
	for _, table := range own.tables {
		if err == nil && !errors.Is(table.fault(), errUpstream) {
			err = table.fault()
		}
	}
	return own.knownColumns(), err
}

func (e *Engine) knownColumns() map[string][]ColumnView {
	all := map[string][]ColumnView{}
	for _, table := range e.declared() {
		columns := table.About.Declared
		if table.Sink != nil && len(table.Sink.Columns) > 0 {
			columns = table.Sink.WithWindow()
		} else if table.isStream() {
			columns = table.Stream.Columns
		}
		all[table.Name] = columnViews(columns)
	}
	return all
}

func columnViews(columns []schemas.Column) []ColumnView {
	views := make([]ColumnView, len(columns))
	for i, column := range columns {
		if views[i] = (ColumnView{Name: column.Name, Description: column.Description}); column.Type.Kind != 0 {
			views[i].Type = column.Type.String()
		}
	}
	return views
}
