package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"windrow/schemas"
	"windrow/sinks"
)

// typed is what is known of a table whose columns only ClickHouse, or a seed's file, can tell.
type typed struct {
	// find is given a step of each shape.
	find func(ctx context.Context, t *typist, table *Table, steps []*Step) ([]schemas.Column, error)
	// shapes holds those that the columns were found from.
	shapes map[string]bool
	// fault says why the table has no columns.
	fault error
	// givesWindow says that a window model's SQL has a window_start of its own.
	givesWindow bool
}

// errUpstream is the fault of a table that only waits for another's to be mended.
var errUpstream = errors.New("a table that it reads cannot be built")

func (t *Table) fault() error {
	if t.typed == nil {
		return nil
	}
	return t.typed.fault
}

func (t *Table) readsFaulty() bool {
	faulty := func(other *Table) bool { return other != t && other.fault() != nil }
	return slices.ContainsFunc(t.uses, faulty) || slices.ContainsFunc(t.inputs, func(in input) bool { return faulty(in.table) })
}

// shape is the same for two steps whose rows surely have the same columns.
func (s *Step) shape() string {
	switch {
	case s.rendering != nil:
		return s.rendering.Shape
	case s.logic != nil:
		return s.logic.SQL
	}
	return ""
}

// shapes returns a step of each shape that some have.
func shapes(steps ...[]*Step) (distinct []*Step) {
	seen := map[string]bool{}
	for _, step := range slices.Concat(steps...) {
		if step.definition != "" && !seen[step.shape()] {
			distinct, seen[step.shape()] = append(distinct, step), true
		}
	}
	return distinct
}

// untyped reports whether the step's SQL is of a shape that its table's columns do not allow for yet.
func (s *Step) untyped() bool {
	t := s.Table.typed
	return t != nil && t.fault == nil && s.Fault == nil && !t.shapes[s.shape()]
}

// typist finds tables' columns. It never reads Windrow's own tables for that, as they may not exist yet.
type typist struct {
	server *sinks.ClickHouse
	naming schemas.Naming
	known  map[string][]schemas.Column
}

func (e *Engine) newTypist() *typist {
	return &typist{e.ClickHouse(), e.project.Naming, map[string][]schemas.Column{}}
}

func (t *typist) describe(ctx context.Context, query string) (columns []schemas.Column, err error) {
	if columns = t.known[query]; columns == nil {
		if columns, err = t.server.Describe(ctx, query); err == nil {
			t.known[query] = columns
		}
	}
	return columns, err
}

// typeTables gives each of a plan's tables its columns and layout, or a fault. The plan is outdated by that.
func (t *typist) typeTables(ctx context.Context, plan *Plan) error {
	for _, table := range plan.tables {
		if table.typed == nil {
			continue
		}
		columns, fault := t.find(about(ctx, table.About.Name, ""), plan, table)
		if fault != nil && table.Model != nil && !errors.Is(fault, errUpstream) {
			fault = fmt.Errorf("%s: %w", table.Model.Place(), fault)
		}
		table.typed.fault, table.Sink.Columns, table.layout = fault, columns, ""
		if fault == nil {
			table.layout = table.Sink.Layout()
		}
	}
	return ctx.Err()
}

// typedPlan is Plan for an engine with its own tables, which it types first.
func (e *Engine) typedPlan(ctx context.Context) (*Plan, error) {
	e = e.withoutArchive()
	plan, err := e.Plan(ctx)
	if err == nil {
		err = e.newTypist().typeTables(ctx, plan)
	}
	if err != nil {
		return nil, err
	}
	return e.Plan(ctx)
}

func (t *typist) find(ctx context.Context, plan *Plan, table *Table) ([]schemas.Column, error) {
	if table.readsFaulty() {
		return nil, errUpstream
	}
	steps := shapes(plan.archive.pastOf(table).shapes, plan.Steps[table])
	table.typed.shapes = map[string]bool{}
	for _, step := range steps {
		table.typed.shapes[step.shape()] = true
	}
	if len(steps) == 0 {
		steps = []*Step{{Table: table, Window: table.Grid.At(schemas.FarFuture)}}
		if err := table.define(steps[0], plan.now); err != nil {
			return nil, err
		}
	}
	columns, err := table.typed.find(ctx, t, table, steps)
	if err != nil || table.hidden {
		return columns, err
	}
	for _, column := range columns {
		if column.Name == schemas.WindowColumn && table.Summary != nil {
			return nil, fmt.Errorf("Windrow adds the column %s itself; leave it out", column.Name) //nolint:staticcheck // It begins with a name.
		}
		if err := t.naming.Check("columns", column.Name); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// described returns columns with the descriptions that schema.yml has for them.
func described(columns, declared []schemas.Column) ([]schemas.Column, error) {
	columns, names := slices.Clone(columns), schemas.Names(columns)
	for _, column := range declared {
		if at := slices.Index(names, column.Name); at >= 0 {
			columns[at].Description = column.Description
		} else if column.Name != schemas.WindowColumn {
			return nil, fmt.Errorf("its `columns`: %w", schemas.Unknown("column", column.Name, names))
		}
	}
	return columns, nil
}
