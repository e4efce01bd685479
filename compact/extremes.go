package compact

import (
	"math"
	"slices"

	"windrow/internal/vector"
	"windrow/schemas"
)

// extreme is min, max, argMin and argMax. It keeps one winning row for each group: the value alone,
// or the argument, the value and the source position, of which the lowest breaks a tie.
type extreme struct {
	// kept gains a row for each new winner, as text cannot be overwritten in place.
	kept []*vector.Vector
	// winners holds each group's row in kept, or vector.Skip.
	winners  []int32
	value    int
	sign     int
	nullable bool
}

func newExtreme(e *schemas.Expr) *extreme {
	x := &extreme{value: len(e.Args) - 1, sign: 1, nullable: e.Type.Nullable}
	if e.Op == schemas.OpMin || e.Op == schemas.OpArgMin {
		x.sign = -1
	}
	lanes := lanesOf(e.Args)
	if x.value > 0 {
		lanes = append(lanes, vector.Wide)
	}
	for _, lane := range lanes {
		x.kept = append(x.kept, vector.New(lane, 0))
	}
	return x
}

func (x *extreme) grow(groups int) {
	for len(x.winners) < groups {
		x.winners = append(x.winners, vector.Skip)
	}
}

func (x *extreme) add(groups []int32, args []*vector.Vector) error {
	for row, group := range groups {
		if group == vector.Skip || !x.beats(args, row, int(x.winners[group])) {
			continue
		}
		x.winners[group] = int32(x.kept[0].Len())
		for c, column := range x.kept {
			column.AppendFrom(args[c], row)
		}
	}
	if x.kept[0].Len() > 2*len(x.winners)+rowsPerStep {
		x.kept = x.state()
		for group, winner := range x.winners {
			if winner != vector.Skip {
				x.winners[group] = int32(group)
			}
		}
	}
	return nil
}

func (x *extreme) beats(args []*vector.Vector, row, holder int) bool {
	if holder == vector.Skip {
		return true
	}
	values, held := args[x.value], x.kept[x.value]
	order := x.sign * vector.Compare(held, holder, values, row)
	if held.Lane == vector.Float {
		if mine, theirs := math.IsNaN(floatAt(values, row)), math.IsNaN(floatAt(held, holder)); mine != theirs {
			return theirs // A number beats NaN in both directions.
		}
	}
	if order == 0 && x.value > 0 {
		return vector.Compare(args[2], row, x.kept[2], holder) < 0
	}
	return order < 0
}

// state has each group's winner, or NULLs.
func (x *extreme) state() []*vector.Vector {
	state := make([]*vector.Vector, len(x.kept))
	for c, column := range x.kept {
		state[c] = vector.New(column.Lane, len(x.winners))
		for _, winner := range x.winners {
			if winner == vector.Skip {
				state[c].AppendNull()
			} else {
				state[c].AppendFrom(column, int(winner))
			}
		}
	}
	return state
}

func (x *extreme) merge(groups []int32, state []*vector.Vector) error {
	groups = slices.Clone(groups)
	skipNulls(groups, state[0])
	return x.add(groups, state)
}

func (x *extreme) result() *vector.Vector {
	result := x.state()[0]
	if !x.nullable {
		result.Nulls = nil // A group without a winner shows the type's zero.
	}
	return result
}
