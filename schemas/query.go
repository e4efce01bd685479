package schemas

import (
	"fmt"
	"slices"
	"strings"
)

// Query is a summary's SELECT, checked and typed as ClickHouse would type it.
type Query struct {
	// Where, Keys and the aggregates' arguments read the stream's columns. Where may be nil.
	Where      *Expr
	Keys       []*Expr
	Aggregates []*Expr
	// Outputs read one row per group, whose columns are the keys and then the aggregates.
	Outputs []*Expr
	// Columns names and types the outputs.
	Columns []Column
}

// Op is what an Expr computes, under the name that ClickHouse has for it.
type Op string

// Scalar operations. Other spellings are rewritten into these: coalesce into if, NOT IN into not.
const (
	OpColumn          Op = "column"
	OpLiteral         Op = "literal"
	OpNull            Op = "null"
	OpCast            Op = "cast"
	OpPlus            Op = "plus"
	OpMinus           Op = "minus"
	OpMultiply        Op = "multiply"
	OpNegate          Op = "negate"
	OpEquals          Op = "equals"
	OpNotEquals       Op = "notEquals"
	OpLess            Op = "less"
	OpLessOrEquals    Op = "lessOrEquals"
	OpGreater         Op = "greater"
	OpGreaterOrEquals Op = "greaterOrEquals"
	OpAnd             Op = "and"
	OpOr              Op = "or"
	OpNot             Op = "not"
	OpIn              Op = "in"
	OpIsNull          Op = "isNull"
	OpIf              Op = "if"
	OpToDate          Op = "toDate"
	OpStartOfMinute   Op = "toStartOfMinute"
	OpStartOfHour     Op = "toStartOfHour"
)

// Aggregates. Each skips the rows in which one of its arguments is NULL.
const (
	OpCount     Op = "count"
	OpSum       Op = "sum"
	OpMin       Op = "min"
	OpMax       Op = "max"
	OpAvg       Op = "avg"
	OpUniqExact Op = "uniqExact"
	OpArgMin    Op = "argMin"
	OpArgMax    Op = "argMax"
)

var aggregateOps = []Op{OpCount, OpSum, OpMin, OpMax, OpAvg, OpUniqExact, OpArgMin, OpArgMax}

// Expr is a typed expression. Casts are explicit, so that operands share a representation.
type Expr struct {
	Op   Op
	Type Type
	Args []*Expr
	// Condition is the last argument of an -If aggregate.
	Condition *Expr
	// Column is the input column that an OpColumn reads.
	Column int
	// Value holds an OpLiteral, but Text a String one. An OpColumn's Text is its name.
	Value Value
	Text  string
}

// String spells e so that two expressions are the same exactly when their strings are.
func (e *Expr) String() string {
	switch {
	case e == nil:
		return "none"
	case len(e.Args) == 0 && !e.aggregate():
		return fmt.Sprintf("%s(%d %q %d %d):%s", e.Op, e.Column, e.Text, e.Value.Word, e.Value.High, e.Type)
	}
	return fmt.Sprintf("%s(%v if %v):%s", e.Op, e.Args, e.Condition, e.Type)
}

func (e *Expr) aggregate() bool { return slices.Contains(aggregateOps, e.Op) }

func (e *Expr) contains(match func(*Expr) bool) bool {
	if e == nil {
		return false
	}
	return match(e) || e.Condition.contains(match) ||
		slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.contains(match) })
}

func (e *Expr) constant() bool {
	return !e.contains(func(part *Expr) bool { return part.Op == OpColumn || part.aggregate() })
}

// State describes what q keeps between windows. Spacing and column names do not change it.
func (q *Query) State() string { return fmt.Sprint(q.Where, q.Keys, q.Aggregates) }

// Result describes how q turns its state into rows.
func (q *Query) Result() string {
	var text strings.Builder
	for i, output := range q.Outputs {
		fmt.Fprintf(&text, "%q=%s;", q.Columns[i].Name, output)
	}
	return text.String()
}

// KeyColumns names the output columns that are GROUP BY keys.
func (q *Query) KeyColumns() []string {
	var names []string
	for i, output := range q.Outputs {
		if output.Op == OpColumn && output.Column < len(q.Keys) {
			names = append(names, q.Columns[i].Name)
		}
	}
	return names
}
