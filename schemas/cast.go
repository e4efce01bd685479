package schemas

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"windrow/internal/sqltext"
)

var (
	standardType = regexp.MustCompile(`^(\w[\w ]*?)\s*(\([\d, ]*\))?$`)
	// accurateCast refuses to wrap an integer inside another type. It would also refuse to round a float.
	integerType, inexactType = regexp.MustCompile(`\bU?Int\d`), regexp.MustCompile(`Float|AggregateFunction|JSON|Variant`)
	// standardNames are those that ClickHouse takes from other databases.
	standardNames = map[string]string{
		"tinyint": "Int8", "smallint": "Int16", "int": "Int32", "integer": "Int32", "bigint": "Int64", "float": "Float32", "real": "Float32",
		"double": "Float64", "double precision": "Float64", "numeric": "Decimal", "decimal": "Decimal", "bool": "Bool", "boolean": "Bool",
		"text": "String", "string": "String", "varchar": "String", "char": "String", "date": "Date", "datetime": "DateTime", "timestamp": "DateTime", "uuid": "UUID",
	}
)

// parseDeclaredType reads any type that ClickHouse has, under the usual names of standard SQL too.
func (l *loader) parseDeclaredType(spelled string) (Type, error) {
	if parts := standardType.FindStringSubmatch(spelled); parts != nil {
		switch name := standardNames[strings.ToLower(parts[1])]; {
		case name == "Decimal" && parts[2] == "":
			return Type{}, errors.New("say how many digits it has, as in Decimal(18, 2)")
		case name == "Decimal":
			spelled = name + parts[2]
		case name == "String" || (name != "" && parts[2] == ""):
			spelled = name
		}
	}
	return ParseServerType(spelled, l.project.Zone), nil
}

// parseCastType reads a type that values are made to fit. Two names mean what they do in standard SQL, as
// ClickHouse's types of those names would drop digits.
func (l *loader) parseCastType(spelled string) (Type, error) {
	return l.parseDeclaredType(cmp.Or(map[string]string{"float": "Float64", "timestamp": "DateTime64(6)"}[strings.ToLower(spelled)], spelled))
}

// CastDeclared gives a query's columns their declared types.
func CastDeclared(sql string, declared []Column) string {
	var casts []string
	fromFloats := roundsFloats(sql, declared)
	for _, column := range declared {
		if column.Type.Kind != 0 {
			casts = append(casts, castOf(column, QuoteName(column.Name), column.Type, fromFloats)+" AS "+QuoteName(column.Name))
		}
	}
	if len(casts) == 0 {
		return sql
	}
	return fmt.Sprintf("SELECT * REPLACE (%s) FROM (%s)", strings.Join(casts, ", "), sql)
}

// roundsFloats reports whether a query makes Decimals of what it may have computed with a float, such as a rate.
func roundsFloats(sql string, declared []Column) bool {
	return slices.ContainsFunc(declared, func(column Column) bool { return holdsDecimal(column.Type) }) && sqltext.HasFloat(sql)
}

func holdsDecimal(t Type) bool {
	return t.Kind == Decimal || (t.Element != nil && holdsDecimal(*t.Element))
}

// castOf rounds to a Decimal's scale, and fails with the column's name where CAST would cut or wrap. It goes
// by the value's text, as its type is not known here, and as CAST makes 19.98 of the float 19.99.
func castOf(column Column, value string, t Type, fromFloats bool) string {
	exact := "toDecimal256(toString(" + value + "), 38)"
	const element = ReservedPrefix + "_element"
	var misfits []string
	if !t.Nullable && t.Kind != Opaque {
		misfits = append(misfits, "isNull("+value+")")
	}
	switch plain := QuoteText(t.Plain().String()); {
	case t.Kind == Array && holdsDecimal(t):
		value = fmt.Sprintf("arrayMap(%s -> %s, %s)", element, castOf(column, element, *t.Element, fromFloats), value)
	case t.Kind == Map && holdsDecimal(t):
		value = fmt.Sprintf("mapApply((%[1]s_key, %[1]s) -> (%[1]s_key, %s), %s)", element, castOf(column, element, *t.Element, fromFloats), value)
	case t.Kind == Decimal:
		if fromFloats { // A float has 15 sure digits. Those beyond make 0.70 * 0.35 a little less than 0.245, and would round it down.
			exact = fmt.Sprintf("round(%s, if(toTypeName(%s) LIKE '%%Float64%%', greatest(%d, 15 - length(toString(toInt256(abs(%[1]s))))), 38))", exact, value, t.Scale)
		}
		value = fmt.Sprintf("round(%s, %d)", exact, t.Scale)
		misfits = append(misfits, fmt.Sprintf("abs(%s) >= toDecimal256('1e%d', 0)", value, min(t.Precision-t.Scale, 37)))
	case t.Integer() && t.Kind != Bool:
		misfits = append(misfits, fmt.Sprintf(`(isNotNull(%s) AND isNull(accurateCastOrNull(%[1]s, %s))) OR match(toString(%[1]s), '^-?\\d+\\.\\d*[1-9]')`, value, plain))
	case t.Kind == Date:
		misfits = append(misfits, fmt.Sprintf("toDate32(%s) != CAST(%[1]s, 'Nullable(Date)')", value))
	case t.Kind == Date32:
		misfits = append(misfits, fmt.Sprintf("toYear(toDateTime64(%s, 0)) NOT BETWEEN 1900 AND 2299", value))
	case t.Kind == DateTime:
		misfits = append(misfits, fmt.Sprintf("toYear(toDateTime64(%s, 0)) NOT BETWEEN 1970 AND 2105", value))
	}
	if len(misfits) > 0 { // An index that fails is the one way to check that keeps the value's type, and stays where it is put.
		value = fmt.Sprintf("[%s][1 + throwIf(ifNull(%s, 0), %s)]", value, strings.Join(misfits, " OR "),
			QuoteText(fmt.Sprintf("a value of %s does not fit its data_type, %s", column.Name, column.Type)))
	}
	if (t.Nested() || t.Kind == Opaque) && integerType.MatchString(t.String()) && !inexactType.MatchString(t.String()) {
		return fmt.Sprintf("accurateCast(%s, %s)", value, QuoteText(t.String()))
	}
	return fmt.Sprintf("CAST(%s, %s)", value, QuoteText(t.String()))
}
