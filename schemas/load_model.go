package schemas

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"windrow/internal/jinja"
	"windrow/internal/sqltext"
)

func baseName(file string) string { return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) }

// loadModel reads a .sql file. Its config() calls go over what schema.yml says of it.
func (l *loader) loadModel(file, properties setting) *Model {
	model := &Model{Name: baseName(file.file), place: file, Grid: Grid{Zone: l.project.Zone}}
	template, err := l.templates.macros.Parse(jinja.Source{File: file.file, Line: 1, Text: string(file.source)})
	if file.check(err); file.failed() {
		return model
	}
	first, config := l.firstDraft(template, file)
	settings := layers{shaped[configFile](config), shaped[configFile](properties.get("config"))}
	l.configure(model, settings)
	l.loadAbout(&model.About, properties, settings)
	model.Declared = l.loadDeclared(&model.About, properties, l.parseCastType)
	lookback, lookahead := settings.get("lookback").text(), settings.get("lookahead").text()
	model.Text = l.templates.describe(string(file.source), template) + properties.get("config").aboutless().spelled() + spellDeclared(model.Declared)
	if first.nullJoins { // So that a plan shows what has changed for a project that was built without it.
		model.Text += "outer joins " + sqltext.JoinWithNulls + "\n"
	}
	model.draft = func(w Window) (*draft, error) {
		d, err := l.draftOf(template, file, w, model.Grid, nil, func(u *use) {
			if u.name != "" {
				u.lookback, u.lookahead = cmp.Or(u.lookback, lookback), cmp.Or(u.lookahead, lookahead)
			}
		})
		if model.Kind == AsView { // It is run in its reader's session, which may have any zone.
			d.sql = sqltext.PinZone(d.sql, QuoteText(l.project.Zone.String()))
		}
		return d, err
	}
	model.dated = &dated[Rendering]{everyWindow: mentionsWindow(template), changes: l.templates.changes}
	if model.Kind != AsWindows && model.dated.everyWindow {
		file.failf("window_start and window_end are for window models; add {{ config(materialized='window') }}")
	}
	return model
}

func (l *loader) configure(model *Model, config layers) {
	kind := config.get("materialized")
	model.Kind, model.Start, model.End = Materialization(cmp.Or(kind.text(), string(AsView))), AllTime.Start, AllTime.End
	suited := map[Materialization][]string{
		AsView:    {"windowed"},
		AsTable:   {"catchup", "schedule", "order_by", "refresh"},
		AsWindows: {"schedule", "order_by", "refresh", "window", "start", "end", "keep", "lateness", "lookback", "lookahead", "catchup"},
	}[model.Kind]
	if model.Kind == "incremental" {
		kind.failf("write materialized='window' instead: each ref() is then that window's rows, and previous() the partition before")
	} else if suited == nil {
		kind.check(Unknown("materialization", kind.text(), []string{string(AsView), string(AsTable), string(AsWindows)}))
	}
	for _, key := range keysOf[configFile]() {
		if s := config.get(key); s.given() && !slices.Contains(slices.Concat(suited, keysOf[aboutFile](), []string{"materialized"}), key) {
			s.failf("this does not go with materialized='%s'", model.Kind)
		}
	}
	if model.Kind == AsWindows {
		model.Grid = l.loadGrid(config.get("window"), Grid{Length{1, Day}, l.project.Zone})
		bound := l.boundOf(model.Grid)
		model.Start, model.End = parsed(config.get("start"), model.Start, bound), parsed(config.get("end"), model.End, bound)
	}
	model.Keep, model.Lateness = parsed(config.get("keep"), Length{}, parseLength), parsed(config.get("lateness"), 0, parseDuration)
	model.Refresh, model.Schedule = parsed(config.get("refresh"), l.refresh, parseDuration), parsed(config.get("schedule"), nil, l.parseSchedule)
	model.SkipsMissed = !config.get("catchup").flag(true)
	if model.OrderBy = config.get("order_by").texts(); len(model.OrderBy) == 1 && strings.HasPrefix(model.OrderBy[0], "(") {
		model.OrderBy = strings.Fields(strings.ReplaceAll(strings.Trim(model.OrderBy[0], "()"), ",", " "))
	}
	if windowed := config.get("windowed"); windowed.given() {
		model.windowed = new(windowed.flag(false))
	}
}
