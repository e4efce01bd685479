package schemas

import (
	"maps"
	"slices"
	"strings"

	"windrow/internal/jinja"
)

// This file binds checks to the tables that they guard.

// guarded is a table that may have checks.
type guarded struct {
	*About
	grid  Grid
	start int64
	// subject is how a check reads it, and uses names the tables that it is made from.
	subject use
	uses    []string
	model   *Model
}

func (g *graph) guardedTables() (tables []guarded) {
	whole := Grid{Zone: g.project.Zone}
	for _, s := range g.project.Streams {
		tables = append(tables, guarded{About: &s.About, grid: s.Grid, start: s.Start})
	}
	for _, s := range g.project.Summaries {
		tables = append(tables, guarded{About: &s.About, grid: s.Grid, start: s.Grid.Floor(s.Stream.Start), uses: []string{s.Stream.Name}})
	}
	for _, s := range g.project.Seeds {
		tables = append(tables, guarded{About: &s.About, grid: whole})
	}
	for _, m := range g.project.Models {
		tables = append(tables, guarded{About: &m.About, grid: m.Grid, start: m.FirstStart(), uses: m.Uses, model: m})
	}
	for i, table := range tables {
		tables[i].subject = use{name: table.Name}
	}
	return tables
}

func (g *graph) loadChecks(outside map[[2]string]*About) {
	tables := g.guardedTables()
	all := slices.Clone(tables)
	for _, key := range slices.SortedFunc(maps.Keys(outside), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		all = append(all, guarded{About: outside[key], grid: Grid{Zone: g.project.Zone}, subject: use{source: key[0], name: key[1]}})
		g.project.Outside = append(g.project.Outside, outside[key])
	}
	for _, file := range g.readFolder("checks", "**/*.sql") {
		g.loadCheckFile(file, all, len(tables))
	}
	for _, table := range all {
		g.checkReconcile(table.About, slices.ContainsFunc(g.project.Streams, func(s *Stream) bool { return &s.About == table.About }))
		isView := table.model != nil && table.model.Kind == AsView
		if isView && (table.reconciled.given() || (table.Freshness.Within > 0 && table.freshness == nil)) {
			table.model.place.failf("a view holds no rows of its own, so it takes no `reconcile`, and `freshness` only with a `column`")
		}
		for _, r := range table.rules {
			if r.Count != nil && (table.subject.source != "" || isView) {
				r.place.failf("row_count and volume are for tables that Windrow fills")
			}
			table.Checks = append(table.Checks, g.bind(r, table, table.subject))
		}
		if table.freshness != nil {
			table.Freshness.Check = g.bind(table.freshness, guarded{About: &About{}, grid: Grid{Zone: g.project.Zone}}, table.subject)
		}
	}
	for _, table := range tables {
		g.inherit(table, all)
	}
	g.order(tables)
}

// inherit gives a model the checks of the views and outside tables that it reads, over the rows that it reads.
func (g *graph) inherit(reader guarded, all []guarded) {
	if reader.model == nil || reader.model.Kind == AsView {
		return
	}
	for _, passed := range reader.model.passes {
		for _, table := range all {
			if outside := g.outside[[2]string{passed.source, passed.name}] != ""; table.subject.name != passed.name || outside != (table.subject.source != "") ||
				(outside && table.subject.source != passed.source) {
				continue
			}
			if table.model != nil {
				table.model.CheckedByReaders = true
			}
			for _, r := range table.rules {
				check := g.bind(r, reader, passed)
				check.Of, reader.Checks = table.Name, append(reader.Checks, check)
			}
		}
	}
}

// bind makes a rule's SQL a model with the windows of the table that it guards.
func (g *graph) bind(r *rule, table guarded, subject use) *Check {
	check := r.Check
	if r.draft == nil {
		return &check
	}
	if g.project.Target.ClickHouse == nil {
		r.place.failf("this check is run in ClickHouse, and target %s has no such sink", g.project.Target.Name)
	}
	check.Query = &Model{
		Name: check.Name, Text: check.Text, Kind: AsTable, Grid: table.grid, Start: table.start, End: AllTime.End, Refresh: g.refresh, place: r.place, guards: table.Name,
		draft: func(w Window) (*draft, error) { return r.draft(subject, w, table.grid) },
		dated: &dated[Rendering]{everyWindow: r.everyWindow, changes: g.templates.changes},
	}
	if !table.grid.Whole() {
		check.Query.Kind = AsWindows
	}
	g.prepare(check.Query)
	return &check
}

// loadCheckFile reads a SELECT of failing rows. Unless it says otherwise, it guards the last to be built of the tables
// that it names, which are the first so many of all.
func (g *graph) loadCheckFile(file setting, all []guarded, own int) {
	template, err := g.templates.macros.Parse(jinja.Source{File: file.file, Line: 1, Text: string(file.source)})
	if file.check(err); file.failed() {
		return
	}
	first, config := g.firstDraft(template, file)
	if config.only("table", "severity", "description"); file.failed() {
		return
	}
	named := first.uses
	if table := config.get("table"); table.given() {
		named = []use{loadUse(table)}
	}
	at := -1
	for _, u := range named {
		found := slices.IndexFunc(all, func(t guarded) bool { return t.subject.name == u.name && t.subject.source == u.source })
		if name := g.relations[u.name].Name; found < 0 {
			found = slices.IndexFunc(all[:own], func(t guarded) bool { return t.Name == name })
		}
		if found < 0 {
			u.place.check(Unknown("table", u.name, slices.Sorted(maps.Keys(g.relations))))
		} else if at < 0 || at >= own || (found < own && g.guardsRather(all[found], all[at], found > at)) {
			at = found
		}
	}
	if at < 0 {
		file.failf("a check selects the failing rows of a table, as in SELECT * FROM {{ ref('orders') }} WHERE price < 0")
		return
	}
	table, name := all[at], baseName(file.file)
	table.rules = append(table.rules, &rule{
		Name: name, Warn: loadSeverity(config.get("severity")), Text: name + " " + g.templates.describe(string(file.source), template), Place: file.file,
		place: file, everyWindow: mentionsWindow(template),
		draft: func(subject use, w Window, grid Grid) (*draft, error) {
			return g.draftOf(template, file, w, grid, nil, func(u *use) {
				if u.name == subject.name && subject.name != "" && (subject.all || subject.lookback+subject.lookahead != "") {
					u.all, u.lookback, u.lookahead = subject.all, subject.lookback, subject.lookahead
				}
			})
		},
	})
}

// guardsRather prefers a table that is made from the other and, of two that are apart, one with windows.
func (g *graph) guardsRather(table, other guarded, later bool) bool {
	if table.model == nil && other.model == nil && table.grid.Whole() != other.grid.Whole() {
		return other.grid.Whole()
	}
	return later
}

// order puts each table after all that it, or a check of its, reads.
func (g *graph) order(tables []guarded) {
	var trail []string
	var place setting
	var visit func(name string)
	visit = func(name string) {
		table := tables[slices.IndexFunc(tables, func(t guarded) bool { return t.Name == name })]
		switch at := slices.Index(trail, name); {
		case slices.Contains(g.project.order, table.About) || g.fault != nil:
			return
		case at >= 0:
			place.failf("a check runs before its table is published, so it cannot read what waits for that: %s -> %s; move it to the table that is built last",
				strings.Join(trail[at:], " -> "), name)
			return
		}
		trail = append(trail, name)
		for _, used := range table.uses {
			visit(used)
		}
		for _, check := range table.Checks {
			if check.Query == nil {
				continue
			}
			for _, used := range check.Query.Uses {
				if place = check.Query.place; used != name {
					visit(used)
				}
			}
		}
		trail, g.project.order = trail[:len(trail)-1], append(g.project.order, table.About)
	}
	for _, table := range tables {
		visit(table.Name)
	}
}
