package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"github.com/spf13/cobra"

	"windrow/schemas"
	"windrow/sinks"
)

// mostTableRows bounds the memory of a table, which must be whole before it can be aligned.
const mostTableRows = 100_000

func (a *app) queryCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "query SQL",
		Short:   "Run a read-only query against the target's ClickHouse",
		Example: `  windrow query "SELECT * FROM customer_totals ORDER BY revenue DESC LIMIT 5"`,
		Args:    cobra.ExactArgs(1),
		RunE: a.withProject(func(ctx context.Context, w workspace, args []string) error {
			server := w.ClickHouse()
			switch {
			case server == nil:
				return usageErrorf("target %s has no ClickHouse sink to query", w.project.Target.Name)
			case asJSON:
				return queryAsJSON(ctx, server, args[0])
			default:
				return queryAsTable(ctx, server, args[0])
			}
		}),
	}
	jsonFlag(command, &asJSON)
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSQL that begins with a comment goes after `--`", err)
	})
	return command
}

// cell is a value of a result, as text and as JSON.
type cell struct{ text, json string }

// queryCells calls row with each row of a result, and returns its columns' names.
func queryCells(ctx context.Context, server *sinks.ClickHouse, sql string, row func(names []string, cells []cell) error) (names []string, err error) {
	var types []schemas.Type
	err = server.Query(ctx, sql, func(columns []sinks.ResultColumn) {
		for _, column := range columns {
			element := strings.ReplaceAll(column.Type, "Array(", "")
			element = element[:len(element)-strings.Count(column.Type, "Array(")]
			t, _ := schemas.ParseType(element, time.UTC) // Other types are shown as the driver has them.
			names, types = append(names, column.Name), append(types, t)
		}
	}, func(values []reflect.Value) error {
		cells := make([]cell, len(values))
		for i, value := range values {
			cells[i] = cellOf(value, types[i])
		}
		return row(names, cells)
	})
	return names, err
}

func cellOf(value reflect.Value, t schemas.Type) cell {
	if value.Kind() == reflect.Pointer && value.IsNil() {
		return cell{"NULL", "null"}
	}
	if value.Kind() == reflect.Slice && value.Type().Name() == "" { // encoding/json would take UInt8s for bytes.
		elements := make([]string, value.Len())
		for i := range elements {
			elements[i] = cellOf(value.Index(i), t).json
		}
		list := "[" + strings.Join(elements, ",") + "]"
		return cell{list, list}
	}
	if t.Nullable {
		value = reflect.Indirect(value)
	}
	switch v := value.Interface().(type) {
	case decimal.Decimal:
		digits := v.StringFixed(-v.Exponent())
		return cell{digits, digits}
	case time.Time:
		layout := time.DateOnly
		if !t.Day() {
			layout = (time.DateTime + ".000000000")[:len(time.DateTime)+t.Scale+min(t.Scale, 1)]
		}
		return textCell(v.Format(layout))
	case float32, float64:
		if f := value.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			return textCell(fmt.Sprint(f))
		}
	case string:
		return textCell(v)
	}
	if value.CanAddr() {
		value = value.Addr() // The driver's JSON type marshals through a pointer only.
	}
	encoded, err := json.Marshal(value.Interface())
	if err != nil {
		return textCell(fmt.Sprint(reflect.Indirect(value)))
	}
	if text, err := strconv.Unquote(string(encoded)); err == nil {
		return cell{text, string(encoded)}
	}
	return cell{string(encoded), string(encoded)}
}

func textCell(text string) cell {
	encoded, _ := json.Marshal(text) // A string always encodes.
	return cell{text, string(encoded)}
}

func queryAsTable(ctx context.Context, server *sinks.ClickHouse, sql string) error {
	var rows [][]string
	names, err := queryCells(ctx, server, sql, func(_ []string, cells []cell) error {
		if len(rows) == mostTableRows {
			return fmt.Errorf("the result has over %s rows; add a LIMIT, or use --json", count(mostTableRows))
		}
		row := make([]string, len(cells))
		for i, c := range cells {
			row[i] = c.text
		}
		rows = append(rows, row)
		return nil
	})
	if err == nil && len(rows) == 0 {
		fmt.Println("No rows.")
	} else if err == nil {
		printTable(names, rows)
	}
	return err
}

// queryAsJSON streams an array with an object for each row.
func queryAsJSON(ctx context.Context, server *sinks.ClickHouse, sql string) error {
	out, before := bufio.NewWriter(os.Stdout), "[\n"
	_, err := queryCells(ctx, server, sql, func(names []string, cells []cell) error {
		before += "  {"
		for i, c := range cells {
			fmt.Fprintf(out, "%s%s: %s", before, textCell(names[i]).json, c.json)
			before = ", "
		}
		before = ",\n"
		return out.WriteByte('}')
	})
	switch {
	case err != nil:
	case before == "[\n":
		fmt.Fprintln(out, "[]")
	default:
		fmt.Fprintln(out, "\n]")
	}
	return errors.Join(err, out.Flush())
}
