package schemas

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
)

const (
	kafkaTime        = "_kafka_time"
	defaultBatchSize = 32 << 20
	largestBatchSize = 1 << 30
	defaultBatchAge  = 5 * time.Second
)

var topicName = regexp.MustCompile(`^[\w.-]{1,249}$`)

func (l *loader) loadStream(name string, s setting) *Stream {
	s.only("description", "source", "format", "time", "window", "start", "end", "lateness", "refresh",
		"key", "version", "max_rejected", "publish", "order_by", "keep", "batch", "columns")
	stream := &Stream{
		Name:        name,
		Description: s.get("description").text(),
		Topic:       loadTopic(s.get("source").expanding()),
		Grid:        l.loadGrid(s.get("window"), Grid{Length{1, Day}, l.project.Zone}),
		Lateness:    parsed(s.get("lateness"), 0, parseDuration),
		Refresh:     parsed(s.get("refresh"), l.refresh, parseDuration),
		MaxRejected: parsed(s.get("max_rejected"), RejectLimit{Count: 100, Percent: 5, NeedsAccepted: true}, parseRejectLimit),
		Publish:     s.get("publish").flag(true),
		Keep:        parsed(s.get("keep"), Length{}, ParseLength),
	}
	if format := s.get("format"); format.given() && format.text() != "json" {
		format.failf("%q is not supported; the format is json", format.text())
	}
	batch := s.get("batch").only("size", "age")
	stream.BatchSize = parsed(batch.get("size"), defaultBatchSize, parseBatchSize)
	stream.BatchAge = parsed(batch.get("age"), min(defaultBatchAge, stream.Refresh/2), parseDuration)
	for name, column := range s.get("columns").entries() {
		stream.Fields = append(stream.Fields, l.loadField(name, column))
	}
	if len(stream.Fields) == 0 {
		s.get("columns").failf("this is required, as in `columns: {id: String, ts: DateTime64(3)}`")
	}
	loadRoles(stream, s)
	l.loadRange(stream, s)
	l.checkWindowCount(s, stream, stream.Grid, stream.Keep)
	return stream
}

func loadTopic(source setting) string {
	const example = "source: {kafka: {topic: orders}}"
	topic := source.required(example).only("kafka").get("kafka").only("topic").get("topic").required(example)
	if !topicName.MatchString(topic.text()) {
		topic.failf("%q cannot name a Kafka topic", topic.text())
	}
	return topic.text()
}

func (l *loader) loadGrid(s setting, fallback Grid) Grid {
	return parsed(s, fallback, func(size string) (Grid, error) { return NewGrid(size, l.project.Zone) })
}

func (l *loader) loadField(name string, s setting) Field {
	s.check(checkColumnName(name))
	field := Field{Column: Column{Name: name}, Path: []string{name}}
	if s.is(yaml.MappingNode) {
		if spelled := s.get("type").text(); strings.Count(spelled, "(") > strings.Count(spelled, ")") {
			s.failf("%q is cut short; inside {...}, put quotes around a type with a comma", spelled)
		}
		s.only("type", "path", "description")
		field.Description = s.get("description").text()
		if path := s.get("path"); path.given() {
			field.Path = loadPath(path)
		}
		s = s.get("type")
	}
	field.Type = parsed(s.required("type: String"), Type{Kind: String}, func(spelled string) (Type, error) {
		return ParseType(spelled, l.project.Zone)
	})
	return field
}

// loadPath reads a.b.c, or a list of keys, which may then hold dots.
func loadPath(s setting) []string {
	var path []string
	if s.is(yaml.SequenceNode) {
		for _, key := range s.items() {
			path = append(path, key.text())
		}
	} else {
		path = strings.Split(s.text(), ".")
	}
	if len(path) == 0 || slices.Contains(path, "") {
		s.failf("a path is keys joined by dots, as in address.city, or a list of keys")
	}
	return path
}

// loadRoles reads the settings that name columns.
func loadRoles(stream *Stream, s setting) {
	columns := stream.TableColumns()
	column := func(s setting, needs string, suits func(Type) bool) int {
		return parsed(s, None, func(name string) (int, error) {
			index, err := findColumn(columns, name)
			if err == nil && !suits(columns[index].Type) {
				err = fmt.Errorf("%q is %s, and this needs %s", name, columns[index].Type, needs)
			}
			return index, err
		})
	}
	isTime := func(t Type) bool { return !t.Nullable && (t.Instant() || t.Day()) }

	stream.Time = None
	if at := s.get("time").required("time: ts"); at.text() != kafkaTime {
		stream.Time = column(at, "a date or a time that is not Nullable", isTime)
	}
	for _, key := range s.get("key").items() {
		stream.Key = append(stream.Key, column(key.required("key: [id]"), "a column that is not Nullable", func(t Type) bool { return !t.Nullable }))
	}
	stream.Version = column(s.get("version"), "a number or a time that is not Nullable",
		func(t Type) bool { return isTime(t) || (t.Number() && !t.Nullable) })
	if stream.Version != None && len(stream.Key) == 0 {
		s.get("version").failf("a version chooses between records with the same `key`, and there is none")
	}
	for _, name := range s.get("order_by").items() {
		if column(name.required("order_by: [ts]"), "", func(Type) bool { return true }) != None {
			stream.OrderBy = append(stream.OrderBy, name.text())
		}
	}
	if !s.get("order_by").given() && stream.Time != None {
		stream.OrderBy = []string{columns[stream.Time].Name}
	}
}

func (l *loader) loadRange(stream *Stream, s setting) {
	bound := func(text string) (int64, error) {
		at, err := ParseTime(text, l.project.Zone)
		if err != nil {
			return 0, fmt.Errorf("%q %w", text, err)
		}
		window := stream.Grid.At(at.Unix())
		if window.Start < 0 || at.Year() > 2105 {
			return 0, fmt.Errorf("%s is outside the years 1970 to 2105, which window_start can hold", text)
		}
		if window.Start != at.Unix() {
			return 0, fmt.Errorf("%s is inside a window of %s; use %s or %s", text, stream.Grid.Size,
				stream.Grid.Label(window.Start), stream.Grid.Label(window.End))
		}
		return window.Start, nil
	}
	stream.Start = parsed(s.get("start").required("start: 2026-06-01"), 0, bound)
	stream.End = parsed(s.get("end"), NoEnd, bound)
	if stream.End <= stream.Start {
		s.get("end").failf("`end` is exclusive, and must come after `start`")
	}
}

func parseRejectLimit(text string) (RejectLimit, error) {
	if number, isShare := strings.CutSuffix(text, "%"); isShare {
		if percent, err := strconv.ParseFloat(number, 64); err == nil && percent >= 0 && percent <= 100 {
			return RejectLimit{Percent: percent}, nil
		}
	} else if count, err := strconv.ParseInt(text, 10, 64); err == nil && count >= 0 {
		return RejectLimit{Count: count}, nil
	}
	return RejectLimit{}, fmt.Errorf("%q is not a count such as 100 or a share such as 5%%", text)
}

func parseBatchSize(text string) (int, error) {
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > largestBatchSize {
		return 0, fmt.Errorf("%q is not a size such as 32MiB, up to 1GiB", text)
	}
	return int(size), nil
}
