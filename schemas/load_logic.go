package schemas

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"windrow/internal/jinja"
	"windrow/internal/sqltext"
)

// loadLogic reads a summary's SQL, finds its stream, and chooses who folds it. It returns the
// windows at which the SQL is likely to differ.
func (l *loader) loadLogic(summary *Summary, s, engine setting, streams map[string]*Stream) (probes []Window) {
	text := loadSQL(s)
	template, err := l.templates.macros.Parse(jinja.Source{File: s.file, Line: s.textLine(), Text: text})
	if s.check(err); s.failed() {
		return nil
	}
	summary.Text += l.templates.describe(text, template)
	render := func(w Window, grid Grid) (string, error) {
		scope := l.templates.scope(w, grid)
		scope.Functions["ref"] = func(call jinja.Call) (jinja.Value, error) { return QuoteName(fmt.Sprint(call.Args...)), nil }
		return l.templates.render(template, scope, w, s)
	}
	days := Grid{Length{1, Day}, l.project.Zone}
	latest, err := render(days.At(FarFuture), days)
	if err == nil {
		summary.Stream, err = streamOf(latest, streams)
	}
	if s.check(err); s.failed() {
		return nil
	}
	stream, variants := summary.Stream, []string{}
	summary.dated = &dated[Logic]{everyWindow: mentionsWindow(template)}
	if template.Mentions("param") {
		summary.dated.changes = l.templates.changes
	}
	if stream.Grid.Whole() && (summary.dated.everyWindow || template.Mentions("param")) {
		s.failf("%s has no `time`, so its summaries have no window_start and no param()", stream.Name)
	}
	probes = l.templates.probes(summary.Text, stream.Grid, stream.Start, l.now)
	for _, window := range probes {
		sql, err := render(window, stream.Grid)
		if s.check(err); !slices.Contains(variants, sql) {
			variants = append(variants, sql)
		}
	}
	if summary.InClickHouse = chooseEngine(variants, engine, s, stream); s.failed() {
		return nil
	}
	summary.Latest, err = summary.logicOf(variants[0])
	s.check(err)
	summary.dated.make = func(w Window) (*Logic, error) {
		sql, err := render(w, stream.Grid)
		if err != nil {
			return nil, err
		}
		return summary.logicOf(sql)
	}
	return probes
}

// streamOf returns the stream that a summary's SQL reads.
func streamOf(sql string, streams map[string]*Stream) (*Stream, error) {
	_, stream, err := ParseQuery(sql, streams)
	if !errors.Is(err, errNotFolded) {
		return stream, err
	}
	fold, err := sqltext.SplitFold(sql, QuoteName(PositionColumn.Name))
	if err != nil {
		return nil, err
	}
	if streams[fold.Table] == nil {
		return nil, Unknown("stream", fold.Table, slices.Sorted(maps.Keys(streams)))
	}
	return streams[fold.Table], nil
}

// chooseEngine says why the variants of a summary's SQL are folded in ClickHouse, if they are.
func chooseEngine(variants []string, engine, sql setting, stream *Stream) (why string) {
	const native, clickHouse = "windrow", "clickhouse"
	switch engine.text() {
	case clickHouse:
		return "its `engine` says so"
	case "", native:
	default:
		engine.check(Unknown("engine", engine.text(), []string{native, clickHouse}))
	}
	for _, variant := range variants {
		_, _, err := ParseQuery(variant, map[string]*Stream{stream.Name: stream})
		if errors.Is(err, errNotFolded) && engine.text() != native {
			return err.Error()
		}
		sql.check(err)
	}
	return ""
}

// logicOf refuses SQL whose rows, or whose states where they meet, could not lie beside the latest logic's.
func (s *Summary) logicOf(sql string) (_ *Logic, err error) {
	logic, merges := &Logic{SQL: sql}, s.HasHistory() || s.Grid.Size != s.Stream.Grid.Size
	var fits bool
	if s.InClickHouse != "" {
		if logic.Fold, err = sqltext.SplitFold(sql, QuoteName(PositionColumn.Name)); err != nil {
			return nil, err
		}
		logic.State, logic.Result = logic.Fold.State(), logic.Fold.Result()
		fits = s.Latest == nil || (logic.Fold.Table == s.Stream.Name && logic.Fold.Shape == s.Latest.Fold.Shape)
	} else {
		if logic.Query, _, err = ParseQuery(sql, map[string]*Stream{s.Stream.Name: s.Stream}); err != nil {
			return nil, err
		}
		logic.State, logic.Result = logic.Query.State(), logic.Query.Result()
		fits = s.Latest == nil || (fmt.Sprint(logic.Query.Columns) == fmt.Sprint(s.Latest.Query.Columns) && (!merges || logic.Query.shape() == s.Latest.Query.shape()))
	}
	if !fits {
		return nil, fmt.Errorf("in every window, a summary has the same columns, types, keys and aggregates; these two differ:\n  %s\n  %s",
			sqltext.Normal(sql), sqltext.Normal(s.Latest.SQL))
	}
	return logic, nil
}

// shape is the same for two queries whose states can be merged, and mean the same columns.
func (q *Query) shape() string {
	var text strings.Builder
	for _, key := range q.Keys {
		fmt.Fprint(&text, key.Type, ";")
	}
	for _, aggregate := range q.Aggregates {
		fmt.Fprint(&text, aggregate.Op, aggregate.Type, ";")
		for _, arg := range aggregate.Args {
			if aggregate.Op == OpSum || aggregate.Op == OpAvg {
				fmt.Fprint(&text, SumType(arg.Type))
			} else if aggregate.Op != OpCount {
				fmt.Fprint(&text, arg.Type.Plain())
			}
		}
	}
	for _, output := range q.Outputs {
		output.contains(func(e *Expr) bool {
			if e.Op == OpColumn {
				fmt.Fprint(&text, " ", e.Column)
			}
			return false
		})
		text.WriteString(";")
	}
	return text.String()
}
