package catalog

import (
	"fmt"
	"strings"

	"windrow/schemas"
)

// Stretches stands for the windows of some tables that start within a time.
type Stretches map[string]schemas.Window

// Contain reports whether a cell is among those windows.
func (s Stretches) Contain(cell Cell) bool { return s[cell.Table].Contains(cell.Start) }

// filter is a condition on cells, in which %[1]s is the column that names their table.
type filter struct {
	condition string
	values    args
}

func (f filter) on(column string) string { return fmt.Sprintf(f.condition, column) }

// filters has one for each table, so that each is a range of a primary key.
func (s Stretches) filters(andOtherTables bool) (filters []filter) {
	tables, marks := args{""}, []string{"$1"}
	for table, within := range s {
		tables, marks = append(tables, table), append(marks, fmt.Sprint("$", len(marks)+1))
		filters = append(filters, filter{`%[1]s = $1 AND window_start >= $2 AND window_start < $3`, args{table, within.Start, within.End}})
	}
	if andOtherTables {
		filters = append(filters, filter{`%[1]s NOT IN (` + strings.Join(marks, ", ") + `)`, tables})
	}
	return filters
}

// Without returns a snapshot that lacks some stretches, as do those that are read since.
func (s *Snapshot) Without(stretches Stretches) *Snapshot {
	rest := *s
	rest.Raw, rest.Frozen, rest.names = s.Raw.without(stretches.Contain), s.Frozen.without(stretches.Contain), map[string]string{}
	rest.Published = s.Published.without(func(slot Slot) bool { return stretches.Contain(slot.Cell) })
	return &rest
}
