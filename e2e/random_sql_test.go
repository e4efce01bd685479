package e2e

import (
	"fmt"
	"slices"
	"strings"
)

// sqlDice draws summaries over some columns. Most, but not all, are within the allow-list.
type sqlDice struct {
	dice
	columns []randomColumn
}

func (d sqlDice) columnOf(families ...family) (randomColumn, bool) {
	fitting := slices.DeleteFunc(slices.Clone(d.columns), func(c randomColumn) bool { return !slices.Contains(families, c.family) })
	if len(fitting) == 0 {
		return randomColumn{}, false
	}
	return pick(d.dice, fitting...), true
}

func (d sqlDice) literal(c randomColumn) string {
	value := pick(d.dice, c.values...)
	if c.family <= fractions || c.family == truths {
		return value
	}
	return sqlText(value)
}

func (d sqlDice) number(depth int) string {
	if depth <= 0 || d.oneIn(3) {
		if c, ok := d.columnOf(integers, fractions, truths); ok && !d.oneIn(5) {
			return c.column
		}
		return pick(d.dice, "0", "1", "2", "300", "-1", "70000", "5000000000", "0.5", "1e2")
	}
	a, b := d.number(depth-1), d.number(depth-1)
	switch d.IntN(7) {
	case 0:
		return fmt.Sprintf("-(%s)", a)
	case 1:
		return fmt.Sprintf("if(%s, %s, %s)", d.condition(depth-1), a, pick(d.dice, b, b, "0", "NULL"))
	case 2:
		return fmt.Sprintf("coalesce(%s, %s)", a, pick(d.dice, b, "0", "NULL", b+", 1"))
	case 3:
		return fmt.Sprintf("%s %s %s", a, pick(d.dice, "+", "-", "*"), b)
	default:
		return fmt.Sprintf("(%s %s %s)", a, pick(d.dice, "+", "-", "*"), b)
	}
}

func (d sqlDice) condition(depth int) string {
	c := pick(d.dice, d.columns...)
	compare := pick(d.dice, "=", "==", "!=", "<>", "<", "<=", ">", ">=")
	switch choice := d.IntN(9); {
	case choice == 0:
		return fmt.Sprintf("%s IS %sNULL", c.column, pick(d.dice, "", "NOT "))
	case choice == 1:
		return fmt.Sprintf("%s %sIN (%s, %s)", c.column, pick(d.dice, "", "NOT "), d.literal(c), d.literal(c))
	case choice == 2:
		other, _ := d.columnOf(c.family)
		return fmt.Sprintf("%s %s %s", c.column, compare, other.column)
	case choice == 3:
		return fmt.Sprintf("%s %s %s", d.number(depth), compare, d.number(depth-1))
	case choice == 4 && depth > 0:
		return "NOT " + d.condition(depth-1)
	case choice >= 7 && depth > 0:
		return fmt.Sprintf(pick(d.dice, "(%s %s %s)", "%s %s %s"), d.condition(depth-1), pick(d.dice, "AND", "or"), d.condition(depth-1))
	case c.family == truths:
		return c.column
	default:
		return fmt.Sprintf("%s %s %s", c.column, compare, d.literal(c))
	}
}

// scalar is an expression of any type that reads at least one column.
func (d sqlDice) scalar() string {
	c := pick(d.dice, d.columns...)
	switch choice := d.IntN(10); {
	case choice == 0:
		return "(" + d.condition(1) + ")"
	case choice == 1 && c.family <= fractions:
		return fmt.Sprintf("(%s %s %s)", c.column, pick(d.dice, "+", "-", "*"), d.number(1))
	case choice == 2:
		return fmt.Sprintf("coalesce(%s, %s)", c.column, d.literal(c))
	case choice == 3:
		other, _ := d.columnOf(c.family)
		return fmt.Sprintf("if(%s, %s, %s)", d.condition(1), c.column, pick(d.dice, other.column, "NULL", d.literal(c)))
	case choice <= 6 && c.family == times:
		return fmt.Sprintf("%s(%s)", pick(d.dice, "toDate", "toStartOfHour", "toStartOfMinute"), c.column)
	case choice == 4 && c.family == dates:
		return "toDate(" + c.column + ")"
	default:
		return c.column
	}
}

// aggregate returns one as a user writes it, and as the oracle runs it. They differ where ClickHouse
// would break a tie in any way: the oracle sorts the rows, and asks ClickHouse only where there are none.
func (d sqlDice) aggregate() (sql, oracle string) {
	name := pick(d.dice, "count", "sum", "sum", "avg", "min", "max", "uniqExact", "argMin", "argMax")
	var args []string
	switch name {
	case "count":
		if d.oneIn(4) {
			sql = pick(d.dice, "count(*)", "COUNT(DISTINCT "+d.scalar()+")")
			return sql, sql
		}
		args = pick(d.dice, nil, []string{d.scalar()})
	case "sum", "avg":
		args = []string{d.number(2)}
	case "min", "max":
		args = []string{pick(d.dice, d.scalar(), d.number(2))}
	case "uniqExact":
		args = pick(d.dice, []string{d.scalar()}, []string{d.scalar(), d.scalar()})
	default:
		args = []string{d.scalar(), d.scalar()}
	}
	sql, condition := name+"("+strings.Join(args, ", ")+")", "true"
	if d.oneIn(3) {
		condition = d.condition(1)
		sql = name + "If(" + strings.Join(append(args, condition), ", ") + ")"
	}
	order, breaksTies := map[string]string{"argMin": "arraySort(r -> (r.2, r.3)", "argMax": "arrayReverseSort(r -> (r.2, -r.3)"}[name]
	if !breaksTies {
		return sql, sql
	}
	rows := fmt.Sprintf("groupArrayIf((%s, %s, position), isNotNull(%[1]s) AND isNotNull(%[2]s) AND (%s))", args[0], args[1], condition)
	return sql, fmt.Sprintf("if(empty(%s), %s, (%s, %[1]s)[1]).1)", rows, sql, order)
}

func (d sqlDice) summary() (sql, oracle string) {
	var items, keys []string
	for i := range d.IntN(3) {
		key, alias := d.scalar(), fmt.Sprint("k", i)
		items, keys = append(items, key+" AS "+alias), append(keys, pick(d.dice, alias, key, fmt.Sprint(i+1)))
	}
	oracleItems := slices.Clone(items)
	for i := range 1 + d.IntN(4) {
		aggregate, sorted := d.aggregate()
		if d.oneIn(6) {
			aggregate = fmt.Sprintf("sum(%s) %s count()", d.number(0), pick(d.dice, "+", "-", "*", ">"))
			sorted = aggregate
		}
		alias := fmt.Sprint(" AS a", i)
		items, oracleItems = append(items, aggregate+alias), append(oracleItems, sorted+alias)
	}
	sql = " FROM orders"
	if d.oneIn(2) {
		sql += " WHERE " + d.condition(2)
	}
	if len(keys) > 0 {
		sql += " GROUP BY " + pick(d.dice, strings.Join(keys, ", "), strings.Join(keys, ", "), "ALL")
	}
	return "SELECT " + strings.Join(items, ", ") + sql, "SELECT " + strings.Join(oracleItems, ", ") + sql
}
