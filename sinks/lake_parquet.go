package sinks

import (
	"encoding/binary"
	"io"
	"os"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go"
	"github.com/zeebo/xxh3"

	"windrow/internal/vector"
	"windrow/schemas"
)

const (
	valuesPerWrite  = 1024
	rowsPerRowGroup = 512 << 10
)

// orderedGroup keeps the table's order of columns, where parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func parquetSchema(columns []schemas.Column) *parquet.Schema {
	group := parquet.Group{}
	for _, column := range columns {
		node := parquetType(column.Type)
		if column.Type.Kind == schemas.String && column.Type.LowCardinality {
			node = parquet.Encoded(node, &parquet.RLEDictionary)
		} else {
			node = parquet.Encoded(node, &parquet.Plain)
		}
		if column.Type.Nullable {
			node = parquet.Optional(node)
		}
		group[column.Name] = node
	}
	names, fields := schemas.Names(columns), group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return slices.Index(names, a.Name()) - slices.Index(names, b.Name()) })
	return parquet.NewSchema("table", orderedGroup{group, fields})
}

func parquetType(t schemas.Type) parquet.Node {
	switch {
	case t.Kind == schemas.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case t.Signed():
		return parquet.Int(8 * t.Size())
	case t.Unsigned():
		return parquet.Uint(8 * t.Size())
	case t.Kind == schemas.Float32:
		return parquet.Leaf(parquet.FloatType)
	case t.Kind == schemas.Float64:
		return parquet.Leaf(parquet.DoubleType)
	case t.Kind == schemas.Decimal:
		physical := map[int]parquet.Type{4: parquet.Int32Type, 8: parquet.Int64Type, 16: parquet.FixedLenByteArrayType(16)}
		return parquet.Decimal(t.Scale, t.Precision, physical[t.Size()])
	case t.Kind == schemas.UUID:
		return parquet.UUID()
	case t.Day():
		return parquet.Date()
	case t.Instant():
		return parquet.Timestamp(map[int]parquet.TimeUnit{3: parquet.Millisecond, 6: parquet.Microsecond, 9: parquet.Nanosecond}[timestampScale(t)])
	default:
		return parquet.String()
	}
}

// timestampScale is the coarsest of Parquet's three units that loses nothing.
func timestampScale(t schemas.Type) int { return max((t.Scale+2)/3, 1) * 3 }

func writeParquet(out io.Writer, columns []schemas.Column, rows []arrow.Record) error {
	writer := parquet.NewWriter(out, parquetSchema(columns),
		parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1), parquet.WriteBufferSize(0))
	values, wides := make([]parquet.Value, valuesPerWrite), make([][16]byte, valuesPerWrite)
	buffered := 0
	for chunk := range vector.Chunks(rows, valuesPerWrite) {
		some := values[:chunk[0].Len()]
		for c, column := range writer.ColumnWriters() {
			parquetValues(some, wides, columns[c].Type, chunk[c])
			if _, err := column.WriteRowValues(some); err != nil {
				return err
			}
		}
		if buffered += len(some); buffered >= rowsPerRowGroup {
			if err := writer.Flush(); err != nil {
				return err
			}
			buffered = 0
		}
	}
	return writer.Close()
}

// parquetValues fills values from v. Those of 16 bytes point into wides.
func parquetValues(values []parquet.Value, wides [][16]byte, t schemas.Type, v *vector.Vector) {
	var at func(row int) parquet.Value
	switch {
	case t.Kind == schemas.String:
		at = func(row int) parquet.Value { return parquet.ByteArrayValue(v.Text(row)) }
	case t.Size() == 16:
		at = func(row int) parquet.Value {
			first, second := uint64(v.Wides[row].HighBits()), v.Wides[row].LowBits()
			if t.Kind == schemas.UUID {
				first, second = second, first
			}
			return parquet.FixedLenByteArrayValue(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(wides[row][:0], first), second))
		}
	case t.Kind == schemas.Bool:
		at = func(row int) parquet.Value { return parquet.BooleanValue(v.Words[row] != 0) }
	case t.Kind == schemas.Float32:
		at = func(row int) parquet.Value { return parquet.FloatValue(float32(v.Floats()[row])) }
	case t.Kind == schemas.Float64:
		at = func(row int) parquet.Value { return parquet.DoubleValue(v.Floats()[row]) }
	case t.Instant():
		factor := schemas.Pow10[timestampScale(t)-t.Scale]
		at = func(row int) parquet.Value { return parquet.Int64Value(v.Words[row] * factor) }
	case t.Size() == 8:
		at = func(row int) parquet.Value { return parquet.Int64Value(v.Words[row]) }
	default:
		at = func(row int) parquet.Value { return parquet.Int32Value(int32(v.Words[row])) }
	}
	for row := range values {
		switch {
		case v.Null(row):
			values[row] = parquet.NullValue()
		case t.Nullable:
			values[row] = at(row).Level(0, 1, 0)
		default:
			values[row] = at(row)
		}
	}
}

const unreadable = -1

// rowsIn reads a file's footer. A missing file has no rows.
func rowsIn(path string) int64 {
	file, err := os.Open(path)
	if ignoreMissing(err) != nil {
		return unreadable
	} else if err != nil {
		return 0
	}
	defer file.Close()
	return rowsInFile(file)
}

func rowsInFile(file *os.File) int64 {
	info, err := file.Stat()
	if err != nil {
		return unreadable
	}
	opened, err := parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return unreadable
	}
	return opened.NumRows()
}

// digestFile gives a file without rows the zero Digest, as it is the same as no partition.
func digestFile(path string) (Digest, error) {
	file, err := os.Open(path)
	if err != nil {
		return Digest{}, err
	}
	defer file.Close()
	rows := rowsInFile(file)
	if rows == 0 {
		return Digest{}, nil
	}
	sum := xxh3.New()
	_, err = io.Copy(sum, file)
	return Digest{rows, sum.Sum64()}, err
}
