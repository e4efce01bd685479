package catalog

import (
	"context"
	"errors"
	"time"

	"windrow/schemas"
	"windrow/stage"
)

// Cell is one window of one table.
type Cell struct {
	Table string
	Start int64
}

// Slot is a cell in one place: the store, or a sink by its name.
type Slot struct {
	Cell
	Place string
}

// Publication is what a slot holds.
type Publication struct {
	// Fingerprint is empty where the slot is not known to be right, and Doubt then says why.
	// Beside a fingerprint, Doubt says why that is not the wanted one, where nothing else could.
	Fingerprint, Doubt string
	// Definition hashes the table's definition alone, to tell why a fingerprint changed.
	Definition string
	// Layout is the sink table's. It is empty while that table lacks the partition.
	Layout   string
	Rows     int64
	Checksum uint64
	// Object names a fold's state in the store, and Ledger is a stream window's, in JSON.
	Object, Ledger string
	// Closed says whether the window had closed when it was built.
	Closed bool
	At     time.Time
}

// Pulse is the little that shows whether there may be work.
type Pulse struct {
	// Revision pins the staged records: Parts and Files take it.
	Revision   int64
	Definition string
	// Feeds holds each stream's, oldest first.
	Feeds map[string][]stage.Feed
	// Horizons holds the time before which a stream's raw records are no longer kept, where there is one.
	Horizons map[string]int64
	// Erasing lists the streams that have an erasure which is not finished.
	Erasing []string
	// Requested says that a request is waiting.
	Requested bool
	// Changes rises whenever a publication, an attempt or a reconciliation does, and Reconciled is the ID of the last of those.
	Changes, Reconciled int64
	Facts               map[Fact]string
}

// Snapshot is all that planning needs, as it was at one moment for what is staged, and at one just before for the rest.
type Snapshot struct {
	Pulse
	// Raw holds what has been staged for each window of each stream, by feed.
	Raw       Shared[Cell, []Share]
	Published Shared[Slot, Publication]
	Frozen    Shared[Cell, Frozen]
	// Changed holds the cells that have changed since the earlier snapshot. It is nil if all may have, as when the feeds are others.
	Changed map[Cell]bool
	// Places has at least those of Published.
	Places []string
	// Failed holds the last failed attempt of each cell that has not been built since.
	Failed map[Cell]Attempt
	// Unswapped holds the tables whose readers still see an earlier layout.
	Unswapped map[string]bool
	// Differing holds the latest reconciliation of each subject, where that has mismatches.
	Differing []Reconciliation

	// names holds one copy of each text that many publications have. It is handed on to the next snapshot.
	names map[string]string
}

// Share is one feed's records in a window.
type Share struct {
	Feed int64
	stage.Contents
}

// Pulse reads the pulse.
func (c *Catalog) Pulse(ctx context.Context) (pulse Pulse, err error) {
	err = errors.Join(c.readStaging(ctx, pulse.readStaging), c.read(ctx, pulse.readWork))
	return pulse, err
}

func (p *Pulse) readStaging(tx *txn) {
	p.Feeds = readFeeds(tx, `TRUE`)
	tx.get(`SELECT revision FROM store`, nil, &p.Revision)
	p.Horizons = map[string]int64{}
	var stream string
	var horizon int64
	tx.each(`SELECT stream, horizon FROM horizons`, nil, func() { p.Horizons[stream] = horizon }, &stream, &horizon)
}

func (p *Pulse) readWork(tx *txn) {
	tx.get(`SELECT EXISTS (SELECT 1 FROM requests WHERE NOT done), coalesce((`+activeDefinition+`), '')`, nil, &p.Requested, &p.Definition)
	tx.get(`SELECT changes, (SELECT coalesce(max(id), 0) FROM reconciliations) FROM store`, nil, &p.Changes, &p.Reconciled)
	p.Facts = readFacts(tx)
	var stream string
	tx.each(`SELECT DISTINCT stream FROM erasures WHERE unfinished`, nil, func() { p.Erasing = append(p.Erasing, stream) }, &stream)
}

// Snapshot reads a snapshot, in which feeds go by the names that a project's sources have.
func (c *Catalog) Snapshot(ctx context.Context, project *schemas.Project) (*Snapshot, error) {
	return c.SnapshotSince(ctx, project, nil, nil)
}

// SnapshotSince reads some stretches, and what has changed since an earlier snapshot of the project, with which it shares the rest.
// If that is nil, it reads the stretches and all other tables.
func (c *Catalog) SnapshotSince(ctx context.Context, project *schemas.Project, earlier *Snapshot, stretches Stretches) (*Snapshot, error) {
	s := &Snapshot{Failed: map[Cell]Attempt{}, Unswapped: map[string]bool{}}
	err := c.read(ctx, func(tx *txn) {
		s.readWork(tx)
		var table string
		tx.each(`SELECT table_name FROM unswapped`, nil, func() { s.Unswapped[table] = true }, &table)
		s.Differing = readReconciliations(tx, `latest AND mismatches != ''`)
		s.readPublished(tx, earlier, stretches)
		for _, attempt := range readAttempts(tx, `id IN (SELECT max(id) FROM attempts WHERE unresolved AND error != '' GROUP BY table_name, window_start)`) {
			s.Failed[attempt.Cell] = attempt
		}
	})
	if err != nil {
		return nil, err
	}
	return s, c.readStaging(ctx, func(tx *txn) {
		s.readStaging(tx)
		for _, stream := range project.Streams {
			for i, source := range matchSources(tx, stream, s.Feeds[stream.Name]) {
				if source != nil {
					s.Feeds[stream.Name][i].Source = source.Name
				}
			}
		}
		s.readRaw(tx, earlier, stretches)
	})
}
