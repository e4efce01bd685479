package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"windrow/schemas"
)

// Overview is how a project stands, without its single windows.
type Overview struct {
	At     time.Time
	Status *Status
	// Active says that this is the project that the store is built from, and Building that a process is at that.
	Active, Building bool
	// Overdue holds the tables that are not as fresh as they should be.
	Overdue map[string]bool
	// LagError says why the Status has no lag.
	LagError string

	// staleness is that which only ClickHouse can tell, and a builder has raised.
	staleness []Problem
}

// Overview reads the store, and no server.
func (e *Engine) Overview(ctx context.Context) (*Overview, error) {
	plan, err := e.Current(ctx)
	if err != nil {
		return nil, err
	}
	o, err := e.overviewOf(ctx, plan)
	return &o, err
}

func (e *Engine) overviewOf(ctx context.Context, plan *Plan) (o Overview, err error) {
	o = Overview{At: plan.now.In(e.project.Zone), Active: plan.snapshot.Definition == e.definition, Overdue: map[string]bool{}}
	if o.Status, err = e.statusOf(ctx, plan); err != nil {
		return o, err
	}
	if _, o.Building, err = e.catalog.Builder(ctx, plan.now); err != nil {
		return o, err
	}
	for _, table := range e.declared() {
		o.Overdue[table.Name] = plan.overdue(table) != ""
	}
	raised, err := e.catalog.Incidents(ctx)
	for _, name := range slices.Sorted(maps.Keys(raised)) {
		alert := raised[name]
		if table := e.table(alert.Table); alert.Kind == schemas.AlertStale && table != nil && table.About.Freshness.Check != nil {
			o.Overdue[table.Name], o.staleness = true, append(o.staleness, Problem{Table: alert.Table, Message: alert.Cause})
		}
	}
	return o, err
}
