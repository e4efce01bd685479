package compact

import (
	"cmp"
	"math"

	"windrow/internal/vector"
	"windrow/schemas"
)

// outcomes says whether a comparison holds for less, equal, greater, and NaN on either side.
type outcomes [4]bool

const unordered = 2

var comparisons = map[schemas.Op]outcomes{
	schemas.OpEquals:          {false, true, false, false},
	schemas.OpNotEquals:       {true, false, true, true},
	schemas.OpLess:            {true, false, false, false},
	schemas.OpLessOrEquals:    {true, true, false, false},
	schemas.OpGreater:         {false, false, true, false},
	schemas.OpGreaterOrEquals: {false, true, true, false},
}

func conditionOf(rows int, holds func(row int) bool) *vector.Vector {
	result := vector.Zeros(vector.Unsigned, rows)
	for row := range result.Words {
		if holds(row) {
			result.Words[row] = 1
		}
	}
	return result
}

func compare(holds outcomes, a, b *vector.Vector) *vector.Vector {
	if a.Lane != vector.Float && b.Lane == vector.Float {
		a, b, holds[0], holds[2] = b, a, holds[2], holds[0]
	}
	if a.Lane == vector.Float {
		floats := a.Floats()
		return conditionOf(a.Len(), func(row int) bool { return holds[1+compareFloat(floats[row], b, row)] })
	}
	// A narrow unsigned value beside a signed one must compare as signed.
	if a.Lane == vector.Unsigned && b.Lane == vector.Signed {
		a = &vector.Vector{Lane: vector.Signed, Words: a.Words}
	}
	return conditionOf(a.Len(), func(row int) bool { return holds[1+vector.Compare(a, row, b, row)] })
}

// compareFloat compares a float with a float or, exactly, with an integer.
func compareFloat(f float64, other *vector.Vector, row int) int {
	rounded := floatAt(other, row)
	switch {
	case math.IsNaN(f) || math.IsNaN(rounded):
		return unordered
	case f != rounded || other.Lane == vector.Float:
		return cmp.Compare(f, rounded)
	case f == 1<<64 || (f == 1<<63 && other.Lane == vector.Signed):
		return 1
	case other.Lane == vector.Signed:
		return cmp.Compare(int64(f), other.Words[row])
	default:
		return cmp.Compare(uint64(f), uint64(other.Words[row]))
	}
}

// connect is AND or OR in three-valued logic: one deciding side outweighs a NULL.
func connect(deciding bool, a, b *vector.Vector) *vector.Vector {
	decided := func(row int) bool {
		return (!a.Null(row) && (a.Words[row] != 0) == deciding) || (!b.Null(row) && (b.Words[row] != 0) == deciding)
	}
	result := conditionOf(a.Len(), func(row int) bool { return decided(row) == deciding })
	for row := range max(len(a.Nulls), len(b.Nulls)) {
		if (a.Null(row) || b.Null(row)) && !decided(row) {
			result.SetNull(row)
		}
	}
	return result
}

func member(subject *vector.Vector, literals []*schemas.Expr) *vector.Vector {
	set := vector.NewKeySet([]vector.Lane{subject.Lane}, len(literals))
	for _, literal := range literals {
		set.Add([]*vector.Vector{repeat(literal, 1)}, []int32{0})
	}
	listed := int32(set.Len())
	ids := make([]int32, subject.Len())
	set.Add([]*vector.Vector{subject}, ids)
	return conditionOf(len(ids), func(row int) bool { return ids[row] < listed })
}
