package compact

import (
	"fmt"
	"slices"

	"windrow/internal/vector"
	"windrow/schemas"
)

// evaluator computes expressions over some rows of a set of columns.
type evaluator struct {
	columns []*vector.Vector
	// selected lists the rows to use, or is nil for all. A column is narrowed when first read.
	selected []int32
	narrowed []*vector.Vector
	rows     int
}

func newEvaluator(columns []*vector.Vector, rows int) *evaluator {
	return &evaluator{columns: columns, rows: rows}
}

// where returns an evaluator of the rows whose condition is as wanted. NULL counts as false.
func (ev *evaluator) where(condition *vector.Vector, wanted bool) *evaluator {
	selected := make([]int32, 0, ev.rows)
	for row, word := range condition.Words {
		if (word != 0) != wanted {
			continue
		}
		if ev.selected != nil {
			row = int(ev.selected[row])
		}
		selected = append(selected, int32(row))
	}
	if len(selected) == ev.rows {
		return ev
	}
	return &evaluator{ev.columns, selected, make([]*vector.Vector, len(ev.columns)), len(selected)}
}

func (ev *evaluator) column(index int) *vector.Vector {
	if ev.selected == nil {
		return ev.columns[index]
	}
	if ev.narrowed[index] == nil {
		ev.narrowed[index] = ev.columns[index].Take(ev.selected)
	}
	return ev.narrowed[index]
}

func (ev *evaluator) evalAll(exprs []*schemas.Expr) ([]*vector.Vector, error) {
	results := make([]*vector.Vector, len(exprs))
	for i, e := range exprs {
		var err error
		if results[i], err = ev.eval(e); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// eval returns e for each row. The result may be an input column, and must not be changed.
func (ev *evaluator) eval(e *schemas.Expr) (*vector.Vector, error) {
	switch e.Op {
	case schemas.OpColumn:
		return ev.column(e.Column), nil
	case schemas.OpLiteral, schemas.OpNull:
		return repeat(e, ev.rows), nil
	case schemas.OpIf:
		return ev.choose(e)
	case schemas.OpIn:
		subject, err := ev.eval(e.Args[0])
		if err != nil {
			return nil, err
		}
		return withNullsOf(member(subject, e.Args[1:]), subject), nil
	}
	args, err := ev.evalAll(e.Args)
	if err != nil {
		return nil, err
	}
	switch e.Op {
	case schemas.OpIsNull:
		return conditionOf(ev.rows, args[0].Null), nil
	case schemas.OpAnd, schemas.OpOr:
		return connect(e.Op == schemas.OpOr, args[0], args[1]), nil
	}
	result, err := strictCall(e, args)
	if err != nil {
		return nil, err
	}
	return withNullsOf(result, args...), nil
}

// strictCall computes an operation whose result is NULL wherever an argument is.
func strictCall(e *schemas.Expr, args []*vector.Vector) (*vector.Vector, error) {
	switch e.Op {
	case schemas.OpCast:
		return convert(args[0], e.Args[0].Type, e.Type)
	case schemas.OpPlus, schemas.OpMinus, schemas.OpMultiply:
		return calculate(e.Op, e.Type, args[0], args[1])
	case schemas.OpNegate:
		return negate(e.Type, args[0]), nil
	case schemas.OpNot:
		return conditionOf(args[0].Len(), func(row int) bool { return args[0].Words[row] == 0 }), nil
	case schemas.OpToDate, schemas.OpStartOfMinute, schemas.OpStartOfHour:
		return floorTime(e.Op, e.Args[0].Type, args[0]), nil
	}
	if outcomes, ok := comparisons[e.Op]; ok {
		return compare(outcomes, args[0], args[1]), nil
	}
	return nil, fmt.Errorf("%s has no kernel", e.Op)
}

// choose computes each branch only for its own rows, so that the other cannot overflow there.
func (ev *evaluator) choose(e *schemas.Expr) (*vector.Vector, error) {
	condition, err := ev.eval(e.Args[0])
	if err != nil {
		return nil, err
	}
	var branches [2]*vector.Vector
	for i := range branches {
		if branches[i], err = ev.where(condition, i == 0).eval(e.Args[1+i]); err != nil {
			return nil, err
		}
	}
	result := vector.New(vector.LaneOf(e.Type), ev.rows)
	var used [2]int
	for _, word := range condition.Words {
		branch := 0
		if word == 0 {
			branch = 1
		}
		result.AppendFrom(branches[branch], used[branch])
		used[branch]++
	}
	return result, nil
}

func repeat(literal *schemas.Expr, rows int) *vector.Vector {
	result := vector.New(vector.LaneOf(literal.Type), rows)
	text := []byte(literal.Text)
	result.Data = slices.Grow(result.Data, rows*len(text))
	for range rows {
		switch {
		case literal.Op == schemas.OpNull:
			result.AppendNull()
		case result.Lane == vector.Text:
			result.AppendText(text)
		default:
			result.Append(literal.Value)
		}
	}
	return result
}

// withNullsOf makes a new vector of numbers NULL, and so zero, wherever an argument is.
func withNullsOf(result *vector.Vector, args ...*vector.Vector) *vector.Vector {
	for _, arg := range args {
		for row, null := range arg.Nulls {
			if null {
				result.SetNull(row)
			}
		}
	}
	return result
}
