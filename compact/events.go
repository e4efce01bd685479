package compact

import (
	"bytes"
	"context"
	"runtime"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sync/errgroup"

	"windrow/internal/vector"
	"windrow/schemas"
	"windrow/stage"
)

// rowsPerBatch is where a batch of small parts ends. A large part is a batch by itself.
const rowsPerBatch = 32 << 10

// Events is a window's accepted events.
type Events struct {
	// Batches hold the stream's columns, and last the source position: partition above offset.
	Batches []arrow.Record
	Ledger  Ledger
}

// batch is the outcome of decoding some parts.
type batch struct {
	columns     []*vector.Vector
	rows        int
	rejected    int64
	firstReject Reject
}

// Decode reads a window's parts, once, and drops its rejects and duplicates.
func Decode(ctx context.Context, store *stage.Store, stream *schemas.Stream, parts []stage.Part) (*Events, error) {
	groups := groupParts(parts)
	batches := make([]batch, len(groups))
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, group := range groups {
		workers.Go(func() error {
			into := &batches[i]
			decoded, err := decodeParts(ctx, store, stream, group, func(reject Reject) {
				if into.rejected++; into.rejected == 1 || reject.before(into.firstReject) {
					into.firstReject = reject
				}
			})
			into.columns, into.rows = decoded.columns, decoded.rows
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	events := &Events{Ledger: tally(parts, batches)}
	if len(stream.Key) > 0 {
		events.Ledger.Duplicates, events.Ledger.Conflicts = deduplicate(stream, batches)
	}
	for _, b := range batches {
		if b.rows > 0 {
			events.Batches = append(events.Batches, vector.Record(b.rows, b.columns...))
			events.Ledger.Accepted += int64(b.rows)
		}
	}
	return events, nil
}

// Rejects calls visit with each reject among the parts, in the order in which they were staged.
func Rejects(ctx context.Context, store *stage.Store, stream *schemas.Stream, parts []stage.Part, visit func(Reject)) error {
	for _, group := range groupParts(parts) {
		_, err := decodeParts(ctx, store, stream, group, func(reject Reject) {
			reject.Value = bytes.Clone(reject.Value)
			visit(reject)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func groupParts(parts []stage.Part) [][]stage.Part {
	var groups [][]stage.Part
	from, rows := 0, int64(0)
	for i, part := range parts {
		if rows += part.Records; rows >= rowsPerBatch || i == len(parts)-1 {
			groups = append(groups, parts[from:i+1])
			from, rows = i+1, 0
		}
	}
	return groups
}

// decodeParts decodes into one batch. A reject's Value lasts until rejected returns.
func decodeParts(ctx context.Context, store *stage.Store, stream *schemas.Stream, parts []stage.Part, rejected func(Reject)) (*decoder, error) {
	room := 0
	for _, part := range parts {
		room += int(part.Records)
	}
	d := newDecoder(stream, room)
	for _, part := range parts {
		if err := ctx.Err(); err != nil {
			return d, err
		}
		err := store.Scan(part, func(record *stage.Record) {
			if record.Value == nil {
				return
			}
			if err := d.add(record); err != nil {
				rejected(Reject{record.Partition, record.Offset, err.Error(), record.Value})
			}
		})
		if err != nil {
			return d, err
		}
	}
	return d, nil
}

func tally(parts []stage.Part, batches []batch) Ledger {
	var ledger Ledger
	for _, part := range parts {
		ledger.Staged += part.Records
		ledger.Tombstones += part.Tombstones
	}
	var first Reject
	for _, b := range batches {
		if b.rejected > 0 && (ledger.Rejected == 0 || b.firstReject.before(first)) {
			first = b.firstReject
			ledger.FirstReject = first.String()
		}
		ledger.Rejected += b.rejected
	}
	return ledger
}
