package schemas

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The columns that a snapshot adds: when a version was first seen, and when it was first seen no more.
const (
	ValidFrom = "valid_from"
	ValidTo   = "valid_to"
)

// generated returns a model whose SQL is the same for each window.
func (g *graph) generated(name string, s setting, d *draft) *Model {
	model := &Model{
		Name: name, Text: s.aboutless().spelled(), Kind: AsTable, Grid: Grid{Zone: g.project.Zone}, Start: AllTime.Start, End: AllTime.End, Refresh: g.refresh,
		place: s, dated: &dated[Rendering]{changes: g.templates.changes}, draft: func(Window) (*draft, error) { return d, nil },
	}
	g.loadAbout(&model.About, s, nil)
	return model
}

func (g *graph) loadSnapshot(name string, s setting, streams map[string]*Stream) *Model {
	d := &draft{}
	model := g.generated(name, shaped[snapshotFile](s), d)
	of := s.get("of").required("of: customers")
	stream := streams[of.text()]
	if stream == nil {
		of.check(Unknown("stream", of.text(), slices.Sorted(maps.Keys(streams))))
		return model
	}
	all := Names(stream.Columns)
	key, tracked := loadColumnNames(stream, s.get("key")), loadColumnNames(stream, s.get("track"))
	for _, index := range stream.Key {
		if !s.get("key").given() && index != stream.Time {
			key = append(key, all[index])
		}
	}
	if len(key) == 0 {
		s.get("key").required("key: [id]")
	}
	if slices.Contains(all, ValidFrom) || slices.Contains(all, ValidTo) {
		of.failf("a snapshot adds %s and %s, and %s has such a column already", ValidFrom, ValidTo, stream.Name)
	}
	complete := s.get("complete").flag(stream.Grid.Whole())
	switch {
	case stream.Grid.Whole():
		stream = g.observe(name, stream, of)
	case stream.Time == None || stream.Keep.Count > 0 || stream.Deleted != nil:
		of.failf("a snapshot reads a stream that keeps every version, by a time column: one without `keep` and `deleted`")
	case len(stream.Key) > 0 && !slices.Contains(stream.Key, stream.Time) && stream.Version == None:
		of.failf("the `key` of %s would drop all but one change in each window; add its time column to that", stream.Name)
	}
	if s.failed() {
		return model
	}
	at := stream.Columns[stream.Time]
	if tracked == nil {
		tracked = slices.DeleteFunc(slices.Clone(all), func(column string) bool { return column == at.Name })
	}
	model.Versions, model.OrderBy, model.Refresh = stream, append(slices.Clone(key), ValidFrom), stream.Refresh
	d.sql = snapshotSQL(d.add(use{name: stream.Name, place: of}), stream, all, key, tracked, complete)
	return model
}

// observe adds a stream that keeps each reading of another's sources that differs from the one before.
func (g *graph) observe(snapshot string, of *Stream, s setting) *Stream {
	stream := *of
	stream.readingsOf = of.Name
	seenAt := Column{Name: "observed_at", Type: Type{Kind: DateTime64, Scale: 3, Zone: g.project.Zone}, Description: "When the source was read"}
	if len(of.Sources) > 1 || of.Sources[0].Topic != "" || columnIndex(of.Columns, seenAt.Name) >= 0 || of.Deleted != nil {
		s.failf("a stream without a `time` has a snapshot only if it has one source, of files or a database, no `deleted`, and no column called %s", seenAt.Name)
		return of
	}
	stream.About = About{Name: snapshot + "_observations", Description: "Each reading of " + of.Name + " that differed from the one before.", Text: of.Text, Owner: of.Owner, Retries: of.Retries}
	stream.Time, stream.Columns, stream.Publish = len(of.Columns), append(slices.Clone(of.Columns), seenAt), true
	stream.Grid, stream.End, stream.OrderBy = Grid{Length{1, Day}, g.project.Zone}, NoEnd, []string{seenAt.Name}
	if len(of.Key) > 0 {
		stream.Key = append(slices.Clone(of.Key), stream.Time)
	}
	source := *of.Sources[0]
	source.Observed, source.Fields = true, slices.Insert(slices.Clone(source.Fields), stream.Time, Field{Column: seenAt, Paths: []Path{{In: InTimestamp}}, Zone: g.project.Zone})
	// The conditions are bound again, as the fields that only they read have moved.
	stream.Sources, source.Tested = []*Source{&source}, nil
	stream.Where, source.Where = loadCondition(&stream, &source, of.where), loadCondition(&stream, &source, source.where)
	source.filing = stream.filingOf(&source)
	g.claim("", stream.Name, s)
	g.project.Streams = append(g.project.Streams, &stream)
	slices.SortFunc(g.project.Streams, func(a, b *Stream) int { return strings.Compare(a.Name, b.Name) })
	g.relations[stream.Name] = Relation{Name: stream.Name, Grid: stream.Grid}
	return &stream
}

// snapshotSQL cuts each key's observations into runs in which nothing tracked changes, and gives each
// run the values that it began with. Where each observation is complete, one that lacks a key ends its run.
func snapshotSQL(from string, stream *Stream, columns, key, tracked []string, complete bool) string {
	at, all, keys := QuoteName(stream.Columns[stream.Time].Name), QuoteNames(columns), QuoteNames(key)
	ties := "toString(tuple(" + all + "))"
	if stream.Version != None {
		ties = QuoteName(stream.Columns[stream.Version].Name) + " DESC, " + ties
	}
	const wholeFrame = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
	seen := fmt.Sprintf("SELECT %s, %s AS _at, toString(tuple(%s)) AS _state FROM %s ORDER BY %s LIMIT 1 BY %s, _at", all, at, QuoteNames(tracked), from, ties, keys)
	until := fmt.Sprintf("SELECT *, leadInFrame(toNullable(_at)) OVER (PARTITION BY %s ORDER BY _at %s) AS _until FROM (%s)", keys, wholeFrame, seen)
	if complete {
		until = fmt.Sprintf("SELECT * FROM (%s) AS seen INNER JOIN (SELECT _at, leadInFrame(toNullable(_at)) OVER (ORDER BY _at %s) AS _until\n"+
			"FROM (SELECT DISTINCT %s AS _at FROM %s)) AS readings USING (_at)", seen, wholeFrame, at, from)
	}
	firsts := make([]string, len(columns))
	for i, column := range columns {
		firsts[i] = fmt.Sprintf("_first.%d AS %s", i+1, QuoteName(column))
	}
	return fmt.Sprintf(`SELECT %s, _from AS %s, _last.1 AS %s FROM (
SELECT argMin(tuple(%s), _at) AS _first, min(_at) AS _from, argMax(tuple(_until), _at) AS _last FROM (
SELECT *, sum(_begins) OVER (PARTITION BY %s ORDER BY _at) AS _run FROM (
SELECT *, ifNull(lagInFrame(_state) OVER earlier != _state OR lagInFrame(_until) OVER earlier != _at, 1) AS _begins FROM (
%s
) WINDOW earlier AS (PARTITION BY %[5]s ORDER BY _at %[7]s))) GROUP BY %[5]s, _run)`,
		strings.Join(firsts, ", "), ValidFrom, ValidTo, all, keys, until, wholeFrame)
}
