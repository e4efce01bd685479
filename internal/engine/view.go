package engine

import (
	"context"
	"slices"
	"time"

	"windrow/internal/catalog"
	"windrow/schemas"
)

// View is one plan as people look at it, window by window. Nothing in it changes once an Observer has handed it out.
type View struct {
	Overview
	Outlook *Outlook
	// Tables holds the declared ones, each after those that it reads.
	Tables   []*TableView
	Concerns []Concern

	engine *Engine
	plan   *Plan
}

// TableView is a declared table, and how it stands.
type TableView struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Owner       string   `json:"owner"`
	Tags        []string `json:"tags"`
	// Window is the length of each, and empty for a table without a time.
	Window string `json:"window"`
	// Inputs names the declared tables that it reads, and Origins all else.
	Inputs  []string `json:"inputs"`
	Origins []Origin `json:"origins"`
	*TableStatus
	// Condition is that of its gravest Cell, and Overdue says that it is not as fresh as it should be.
	Condition Condition `json:"condition"`
	Overdue   bool      `json:"overdue"`

	Cells     []Cell        `json:"-"`
	Gravest   Cell          `json:"-"`
	Grid      schemas.Grid  `json:"-"`
	Freshness time.Duration `json:"-"`

	table *Table
}

// Origin is where rows come from that Windrow does not make.
type Origin struct {
	// Kind is topic, files, database or outside table.
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// HoldsRows is false for a view.
func (t *TableView) HoldsRows() bool { return !t.table.isView() }

// Table returns the one with a name, or nil.
func (v *View) Table(name string) *TableView {
	if at := slices.IndexFunc(v.Tables, func(t *TableView) bool { return t.Name == name }); at >= 0 {
		return v.Tables[at]
	}
	return nil
}

// View reads the store, and no server.
func (e *Engine) View(ctx context.Context) (*View, error) {
	plan, err := e.withoutArchive().Current(ctx)
	if err != nil {
		return nil, err
	}
	v := &View{engine: e, plan: plan}
	if v.Overview, err = e.overviewOf(ctx, plan); err != nil {
		return nil, err
	}
	if v.Outlook, err = e.outlookOf(ctx, plan); err != nil {
		return nil, err
	}
	running, err := e.catalog.RunningAttempts(ctx)
	if err != nil {
		return nil, err
	}
	marks := v.marks(running)
	for _, table := range e.declared() {
		v.Tables = append(v.Tables, v.tableView(table, marks))
	}
	v.findConcerns()
	return v, nil
}

func (v *View) tableView(table *Table, marks map[catalog.Cell]Condition) *TableView {
	about := table.About
	t := &TableView{
		Name: table.Name, Description: about.Description, Owner: about.Owner, Tags: append([]string{}, about.Tags...),
		Inputs: namesOf(table.uses), Origins: table.origins(), TableStatus: v.Status.Tables[table.Name],
		Overdue: v.Overdue[table.Name], Grid: table.Grid, Freshness: about.Freshness.Within, table: table,
	}
	for i, origin := range t.Origins {
		t.Origins[i].Name = v.engine.project.Conceal(origin.Name)
	}
	if !table.Grid.Whole() {
		t.Window = table.Grid.Size.String()
	}
	t.Cells = make([]Cell, 0, len(v.plan.Steps[table]))
	for _, step := range v.plan.Steps[table] {
		if step.kept || (table.isStream() && len(table.places) == 0) {
			t.Cells = append(t.Cells, v.cellOf(step, marks[step.cell()]))
		}
	}
	t.Gravest = Gravest(t.Cells)
	t.Condition = t.Gravest.Condition
	return t
}

func (t *Table) origins() []Origin {
	origins := []Origin{}
	if t.isStream() {
		for _, source := range t.Stream.Sources {
			origins = append(origins, originOf(source))
		}
	}
	for _, ref := range t.outsideReads() {
		throughView := slices.ContainsFunc(t.uses, func(used *Table) bool { return used.isView() && slices.Contains(used.outsideReads(), ref) })
		if !throughView && !slices.Contains(origins, ref) {
			origins = append(origins, ref)
		}
	}
	return origins
}

func (t *Table) outsideReads() (outside []Origin) {
	if t.Model == nil {
		return nil
	}
	for _, ref := range t.Model.Reads {
		if ref.Outside != "" {
			outside = append(outside, Origin{"outside table", ref.Name})
		}
	}
	return outside
}

func originOf(source *schemas.Source) Origin {
	switch {
	case source.Files != nil:
		return Origin{"files", source.Name}
	case source.SQL != nil:
		return Origin{"database", source.Name}
	}
	return Origin{"topic", source.Name}
}
