package e2e

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// family is a set of types that SQL may mix.
type family int

const (
	integers family = iota
	fractions
	texts
	truths
	uuids
	dates
	times
)

// columnType is a type with the values that it is tested on.
type columnType struct {
	name   string
	family family
	values []string
}

var columnTypes = []columnType{
	{"Int8", integers, strings.Fields("-128 -3 0 1 2 127")},
	{"Int16", integers, strings.Fields("-32768 -3 0 1 2 300")},
	{"Int32", integers, strings.Fields("-2147483648 -3 0 1 2 70000")},
	{"Int64", integers, strings.Fields("-9223372036854775808 -3 0 1 2 9007199254740993 9223372036854775807")},
	{"UInt8", integers, strings.Fields("0 1 2 3 255")},
	{"UInt16", integers, strings.Fields("0 1 2 300 65535")},
	{"UInt32", integers, strings.Fields("0 1 2 70000 4294967295")},
	{"UInt64", integers, strings.Fields("0 1 2 9007199254740993 18446744073709551615")},
	{"Float32", fractions, strings.Fields("0.1 -2.5 0 1 300.25")},
	{"Float64", fractions, strings.Fields("0.1 -2.5 0 1 9.99 1234.5678")},
	{"Decimal(6,2)", fractions, strings.Fields("0.1 -2.5 0 1 9.99")},
	{"Decimal(12,2)", fractions, strings.Fields("0.1 -2.5 0 1 9.99 12345.67")},
	{"Decimal(18,6)", fractions, strings.Fields("0.000001 -2.5 0 1 9.99")},
	{"Decimal(30,4)", fractions, strings.Fields("0.1 -2.5 0 1 9.99 12345678901234567890.1234")},
	{"String", texts, []string{"", "a", "b", "ab", "it's", `back\slash`, `"quoted"`, "서울", "😀"}},
	{"String", texts, strings.Fields("a b c d e f g h i j k l m n o p")},
	{"Bool", truths, strings.Fields("true false")},
	{"UUID", uuids, strings.Fields("00000000-0000-0000-0000-000000000000 00000000-0000-0001-0000-000000000000 61f0c404-5cb3-11e7-907b-a6006ad3dba0")},
	{"Date", dates, strings.Fields("1970-01-01 2026-03-08 2026-03-09 2149-06-06")},
	{"Date32", dates, strings.Fields("1900-01-01 1969-12-31 2026-03-08 2299-12-31")},
	{"DateTime", times, []string{"1971-01-01 00:00:00", "2026-03-08 01:59:59", "2026-03-08 03:30:00", "2026-11-01 23:45:10"}},
	{"DateTime64(1)", times, []string{"1999-12-31 23:59:59.9", "2026-03-08 01:59:59", "2026-03-08 03:30:00.5"}},
	{"DateTime64(9)", times, []string{"1999-12-31 23:59:59.999999999", "2026-03-08 01:59:59", "2026-03-08 03:30:00.000000001"}},
}

// dice draws everything that a property test varies.
type dice struct{ *rand.Rand }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) oneIn(odds int) bool { return d.IntN(odds) == 0 }

// randomColumn is a column of a random stream.
type randomColumn struct {
	columnType
	column                   string
	nullable, lowCardinality bool
	nested                   bool
}

func (d dice) column(name string) randomColumn {
	c := randomColumn{columnType: pick(d, columnTypes...), column: name, nullable: d.oneIn(3), nested: d.oneIn(4)}
	c.lowCardinality = d.oneIn(4) && !strings.HasPrefix(c.name, "Decimal") && !strings.HasPrefix(c.name, "DateTime64")
	return c
}

// spelled is the column's type, with the zone written out for ClickHouse or left to the project.
func (c randomColumn) spelled(zone *time.Location) string {
	name := c.name
	if c.family == times && zone != nil {
		name = strings.Replace(strings.Replace(name, ")", fmt.Sprintf(", '%s')", zone), 1)+"$", "DateTime$", fmt.Sprintf("DateTime('%s')$", zone), 1)
		name = strings.TrimSuffix(name, "$")
	}
	if c.nullable {
		name = "Nullable(" + name + ")"
	}
	if c.lowCardinality {
		name = "LowCardinality(" + name + ")"
	}
	return name
}

func sqlText(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

// value returns a value as a producer might write it, or nothing for a field left out, and as SQL.
func (d dice) value(c randomColumn) (asJSON, asSQL string) {
	if c.nullable && d.oneIn(4) {
		return pick(d, "null", ""), "NULL"
	}
	value := pick(d, c.values...)
	if bare := c.family == integers || c.family == fractions || c.family == truths; bare && !d.oneIn(5) {
		return value, sqlText(value)
	}
	return strconv.Quote(value), sqlText(value)
}
