package compact

import (
	"fmt"

	"windrow/internal/formats"
	"windrow/internal/vector"
	"windrow/schemas"
	"windrow/stage"
)

// decoder appends records to columns: the stream's fields, and last the source position.
type decoder struct {
	fields  []schemas.Field
	json    *formats.JSON
	columns []*vector.Vector
	rows    int
	room    int
}

func newDecoder(stream *schemas.Stream, room int) *decoder {
	d := &decoder{fields: stream.Fields, room: room}
	paths := make([][]string, len(stream.Fields))
	for i, field := range stream.Fields {
		paths[i] = field.Path
		d.columns = append(d.columns, vector.New(vector.LaneOf(field.Type), room))
	}
	d.json, d.columns = formats.NewJSON(paths...), append(d.columns, vector.New(vector.Wide, room))
	return d
}

// add appends a record that is not a tombstone, or says why it is a reject.
func (d *decoder) add(record *stage.Record) error {
	found, err := d.json.Read(record.Value)
	if err != nil {
		return err
	}
	for i := range found {
		if err := appendField(d.columns[i], &d.fields[i], found[i]); err != nil {
			for _, column := range d.columns[:i] {
				column.Truncate(d.rows)
			}
			return err
		}
	}
	d.columns[len(found)].Append(schemas.Value{High: int64(record.Partition), Word: record.Offset})
	const sampleRows = 512
	if d.rows++; d.rows == sampleRows {
		for _, column := range d.columns {
			column.Reserve(d.room)
		}
	}
	return nil
}

func appendField(column *vector.Vector, field *schemas.Field, found formats.Field) error {
	switch {
	case found.Shape == formats.Scalar && column.Lane == vector.Text:
		column.AppendText(found.Text)
	case found.Shape == formats.Scalar:
		value, err := field.Type.Parse(found.Text)
		if err != nil {
			return fmt.Errorf("%s: %s %w for %s", field.Name, excerpt(found.Text), err, field.Type.Plain())
		}
		column.Append(value)
	case found.Shape == formats.Nested:
		return fmt.Errorf("%s: an object or an array does not fit %s", field.Name, field.Type.Plain())
	case field.Type.Nullable:
		column.AppendNull()
	case found.Shape == formats.Null:
		return fmt.Errorf("%s: null, and the column is not Nullable", field.Name)
	default:
		return fmt.Errorf("%s: missing, and the column is not Nullable", field.Name)
	}
	return nil
}

func excerpt(text []byte) string {
	const longest = 60
	if len(text) > longest {
		return fmt.Sprintf("%.*q...", longest, text)
	}
	return fmt.Sprintf("%q", text)
}
