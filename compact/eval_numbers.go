package compact

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/apache/arrow/go/v15/arrow/decimal128"

	"windrow/internal/vector"
	"windrow/schemas"
)

func overflow(t schemas.Type) error {
	return fmt.Errorf("a value overflows %s; declare the Decimal column with more digits", t.Plain())
}

// wideAt reads an integer or a Decimal's digits from any lane that holds one.
func wideAt(v *vector.Vector, row int) decimal128.Num {
	switch v.Lane {
	case vector.Wide:
		return v.Wides[row]
	case vector.Unsigned:
		return decimal128.New(0, uint64(v.Words[row]))
	default:
		return decimal128.New(v.Words[row]>>63, uint64(v.Words[row]))
	}
}

// floatAt reads a number as the nearest float, a Decimal without its scale.
func floatAt(v *vector.Vector, row int) float64 {
	switch v.Lane {
	case vector.Float:
		return math.Float64frombits(uint64(v.Words[row]))
	case vector.Unsigned:
		return float64(uint64(v.Words[row]))
	case vector.Signed:
		return float64(v.Words[row])
	}
	magnitude := v.Wides[row].Abs()
	high, low := uint64(magnitude.HighBits()), magnitude.LowBits()
	excess := bits.Len64(high)
	top := high<<(64-excess) | low>>excess
	if low<<(64-excess) != 0 {
		top |= 1 // Whatever is cut off must still break a tie in rounding.
	}
	return math.Copysign(math.Ldexp(float64(top), excess), float64(v.Wides[row].Sign()))
}

// convert casts to a float, or to a Decimal with at least the same scale.
func convert(v *vector.Vector, from, to schemas.Type) (*vector.Vector, error) {
	result := vector.Zeros(vector.LaneOf(to), v.Len())
	if to.Float() {
		divisor, floats := math.Pow10(from.Scale), result.Floats()
		for row := range floats {
			floats[row] = floatAt(v, row) / divisor
		}
		return result, nil
	}
	factor, size := decimal128.GetScaleMultiplier(to.Scale-from.Scale), to.Size()
	for row := range v.Len() {
		scaled, ok := multiplyWide(wideAt(v, row), factor)
		if !ok || !storeDecimal(result, row, scaled, size) {
			return nil, overflow(to)
		}
	}
	return result, nil
}

// storeDecimal reports whether n fits. Like ClickHouse, it goes by the size and not by the digits.
func storeDecimal(v *vector.Vector, row int, n decimal128.Num, size int) bool {
	if v.Lane == vector.Wide {
		v.Wides[row] = n
		return true
	}
	word := int64(n.LowBits())
	v.Words[row] = word
	return n.HighBits() == word>>63 && (size == 8 || word == int64(int32(word)))
}

func addWide(a, b decimal128.Num) (decimal128.Num, bool) {
	sum := a.Add(b)
	return sum, (a.HighBits()^sum.HighBits())&(b.HighBits()^sum.HighBits()) >= 0
}

func subtractWide(a, b decimal128.Num) (decimal128.Num, bool) { return addWide(a, b.Negate()) }

func multiplyWide(a, b decimal128.Num) (decimal128.Num, bool) {
	if bitLength(a)+bitLength(b) < 128 {
		return a.Mul(b), true
	}
	product := a.BigInt()
	return a.Mul(b), product.Mul(product, b.BigInt()).BitLen() < 128
}

func bitLength(n decimal128.Num) int {
	if n.HighBits() < 0 {
		n = n.Negate()
	}
	if high := uint64(n.HighBits()); high != 0 {
		return 64 + bits.Len64(high)
	}
	return bits.Len64(n.LowBits())
}

var decimalOps = map[schemas.Op]func(a, b decimal128.Num) (decimal128.Num, bool){
	schemas.OpPlus: addWide, schemas.OpMinus: subtractWide, schemas.OpMultiply: multiplyWide,
}

// calculate does arithmetic. Integers wrap, as in ClickHouse, and Decimals never do.
func calculate(op schemas.Op, t schemas.Type, a, b *vector.Vector) (*vector.Vector, error) {
	result := vector.Zeros(vector.LaneOf(t), a.Len())
	switch {
	case t.Float():
		calculateEach(op, result.Floats(), a.Floats(), b.Floats())
	case t.Integer():
		calculateEach(op, result.Words, a.Words, b.Words)
	default:
		checked, size := decimalOps[op], t.Size()
		for row := range a.Len() {
			if n, ok := checked(wideAt(a, row), wideAt(b, row)); !ok || !storeDecimal(result, row, n, size) {
				return nil, overflow(t)
			}
		}
	}
	return result, nil
}

func calculateEach[T int64 | float64](op schemas.Op, result, a, b []T) {
	switch op {
	case schemas.OpPlus:
		for row := range result {
			result[row] = a[row] + b[row]
		}
	case schemas.OpMinus:
		for row := range result {
			result[row] = a[row] - b[row]
		}
	default:
		for row := range result {
			result[row] = a[row] * b[row]
		}
	}
}

func negate(t schemas.Type, v *vector.Vector) *vector.Vector {
	result := vector.Zeros(vector.LaneOf(t), v.Len())
	for row, wide := range v.Wides {
		result.Wides[row] = wide.Negate()
	}
	unused := max(64-8*t.Size(), 0)
	for row, word := range v.Words {
		if t.Float() {
			result.Words[row] = word ^ math.MinInt64
		} else {
			result.Words[row] = -word << unused >> unused // The lowest value wraps to itself.
		}
	}
	return result
}

// floorTime is toDate, toStartOfMinute or toStartOfHour. Outside the result's range it wraps, as
// ClickHouse does.
func floorTime(op schemas.Op, from schemas.Type, v *vector.Vector) *vector.Vector {
	result := vector.Zeros(vector.Signed, v.Len())
	unit := int64(3600)
	if op == schemas.OpStartOfMinute {
		unit = 60
	}
	for row, word := range v.Words {
		if from.Day() {
			result.Words[row] = int64(uint16(word))
			continue
		}
		seconds := schemas.FloorDiv(word, schemas.Pow10[from.Scale])
		local := seconds + schemas.OffsetAt(seconds, from.Zone)
		if op == schemas.OpToDate {
			result.Words[row] = int64(uint16(schemas.FloorDiv(local, schemas.SecondsPerDay)))
		} else {
			result.Words[row] = int64(uint32(seconds - (local - schemas.FloorDiv(local, unit)*unit)))
		}
	}
	return result
}
