package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/zeebo/xxh3"

	"windrow/internal/vector"
	"windrow/schemas"
	"windrow/sinks"
)

// windowsTable tells analysts, in each sink, whether a window can be trusted.
func windowsTable(zone *time.Location) *sinks.Table {
	label, second := schemas.Type{Kind: schemas.String, LowCardinality: true}, schemas.Type{Kind: schemas.DateTime, Zone: zone}
	number := schemas.Type{Kind: schemas.UInt64}
	return &sinks.Table{
		Name: schemas.ReservedPrefix + "_windows", Description: "The state of each window of each table.",
		OrderBy: []string{"table", schemas.WindowColumn},
		Columns: []schemas.Column{
			{Name: "table", Type: label, Description: "As the project names it"},
			{Name: "state", Type: label, Description: "provisional, closed, stale, blocked or frozen"},
			{Name: schemas.WindowColumn, Type: second},
			{Name: "window_end", Type: second, Description: "Exclusive"},
			{Name: "rows", Type: number, Description: "As last published"},
			{Name: "rejects", Type: number, Description: "The stream's rejected records in this window"},
			{Name: "published_at", Type: schemas.Type{Kind: schemas.DateTime64, Scale: 3, Zone: zone, Nullable: true}},
		},
	}
}

func (b *builder) showWindows(ctx context.Context, plan *Plan) error {
	table := windowsTable(b.project.Zone)
	columns := make([]*vector.Vector, len(table.Columns))
	for i, column := range table.Columns {
		columns[i] = vector.New(vector.LaneOf(column.Type), 0)
	}
	for _, t := range b.tables {
		if len(t.places) == 0 || t.hidden {
			continue
		}
		for window, state := range plan.shownWindows(t) {
			appendWindow(columns, t, window, state)
		}
	}
	content := xxh3.New()
	for _, column := range columns {
		_, _ = content.Write(column.Data)
		_, _ = content.Write(arrow.Int64Traits.CastToBytes(column.Words))
	}
	digest := sinks.Digest{Rows: int64(columns[0].Len()), Checksum: content.Sum64()}
	if digest == b.shownWindows {
		return nil
	}
	b.shownWindows = sinks.Digest{}
	for _, sink := range b.sinks {
		if err := b.replaceOwn(about(ctx, table.Name, ""), sink, table, 0, vector.Record(columns[0].Len(), columns...)); err != nil {
			return fmt.Errorf("publishing %s: %w", table.Name, err)
		}
	}
	b.shownWindows = digest
	return nil
}

func appendWindow(columns []*vector.Vector, table *Table, w shownWindow, state State) {
	columns[0].AppendText([]byte(table.Name))
	columns[1].AppendText([]byte(state))
	for i, number := range []int64{w.Start, w.End, w.rows, w.rejects, w.at} {
		columns[2+i].Append(schemas.Value{Word: number})
	}
	if publishedAt := columns[6]; w.at == 0 {
		publishedAt.SetNull(publishedAt.Len() - 1)
	}
}

// replaceOwn publishes a partition of a table that tells of Windrow's work.
func (b *builder) replaceOwn(ctx context.Context, sink sinks.Sink, table *sinks.Table, start int64, rows arrow.Record) error {
	shadow, err := sink.Load(ctx, table, start, vector.Held(rows))
	if err != nil {
		return err
	}
	defer b.discard(ctx, shadow)
	if err := b.lease.Renew(ctx, b.Now()); err != nil {
		return err
	}
	if err := shadow.Publish(ctx); err != nil {
		return err
	}
	_, err = sink.Settle(ctx, table, sinks.Outline{})
	return err
}
