package catalog

import (
	"context"
	"fmt"

	"windrow/stage"
)

// Positions returns the position of each of a topic's partitions, registering those that are new.
// It fails with a *stage.OriginError if the stream has been reading something else.
func (c *Catalog) Positions(ctx context.Context, stream string, origin stage.Origin, partitions int) ([]stage.Position, error) {
	var positions []stage.Position
	err := c.write(ctx, func(tx *txn) error {
		var had stage.Origin
		tx.get(`SELECT topic, cluster_id, topic_id FROM streams WHERE name = $1`, args{stream}, &had.Topic, &had.ClusterID, &had.TopicID)
		if !origin.Continues(had) {
			var next int64
			if tx.get(`SELECT next_offset FROM positions WHERE stream = $1 AND next_offset > 0 LIMIT 1`, args{stream}, &next) {
				return &stage.OriginError{Stream: stream, Had: had, Found: origin}
			}
			tx.exec(`DELETE FROM positions WHERE stream = $1`, stream)
		}
		if origin != had {
			tx.exec(`UPDATE streams SET topic = $2, cluster_id = $3, topic_id = $4 WHERE name = $1`, stream, origin.Topic, origin.ClusterID, origin.TopicID)
		}
		for positions = readPositions(tx)[stream]; len(positions) < partitions; positions = append(positions, stage.Position{}) {
			tx.exec(`INSERT INTO positions (stream, partition_id) VALUES ($1, $2)`, stream, len(positions))
		}
		return nil
	})
	return positions, err
}

func readPositions(tx *txn) map[string][]stage.Position {
	positions := map[string][]stage.Position{}
	var stream string
	var p stage.Position
	tx.each(`SELECT stream, next_offset, watermark, complete_from FROM positions ORDER BY stream, partition_id`, nil,
		func() { positions[stream] = append(positions[stream], p) }, &stream, &p.Next, &p.Watermark, &p.CompleteFrom)
	return positions
}

// Commit makes files visible and moves positions in one transaction (invariant 1), unless a
// partition has moved since: then it returns stage.ErrMoved and changes nothing.
func (c *Catalog) Commit(ctx context.Context, stream string, advances []stage.Advance, files []stage.File) error {
	return c.write(ctx, func(tx *txn) error {
		var revision int64
		tx.get(`UPDATE store SET revision = revision + $1 RETURNING revision`, args{min(len(files), 1)}, &revision)
		for _, a := range advances {
			moved := tx.exec(`UPDATE positions SET next_offset = $4, complete_from = $6,
					watermark = CASE WHEN watermark > $5 THEN watermark ELSE $5 END
				WHERE stream = $1 AND partition_id = $2 AND next_offset = $3`,
				stream, a.Partition, a.From, a.To.Next, a.To.Watermark, a.To.CompleteFrom)
			if moved == 0 {
				return stage.ErrMoved
			}
			if a.To.Next > a.From {
				tx.exec(`INSERT INTO advances VALUES ($1, $2, $3, $4, $5, $6)`, stream, a.Partition, a.From, a.To.Next, a.Lost, revision)
			}
		}
		var filing string
		tx.get(`SELECT filing FROM streams WHERE name = $1`, args{stream}, &filing)
		for _, file := range files {
			if file.Filing != filing {
				return fmt.Errorf("stream %s is now filed in %s; restart this process with the current project", stream, filing)
			}
			insertFile(tx, stream, revision, file)
		}
		return nil
	})
}

func insertFile(tx *txn, stream string, revision int64, file stage.File) {
	var id int64
	tx.get(`INSERT INTO files (stream, name, size, checksum, revision) VALUES ($1, $2, $3, $4, $5) RETURNING id`,
		args{stream, file.Name, file.Size, int64(file.Checksum), revision}, &id)
	for _, s := range file.Segments {
		tx.exec(`INSERT INTO segments VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
			stream, s.Window.Start, s.Window.End, id, s.RowGroup, s.Records, s.Tombstones, s.Untimed, int64(s.Digest))
		// (a | b) - (a & b) is XOR, which SQLite lacks.
		tx.exec(`INSERT INTO raw_windows AS w VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (stream, window_start) DO UPDATE
			SET records = w.records + $3, tombstones = w.tombstones + $4, untimed = w.untimed + $5, digest = (w.digest | $6) - (w.digest & $6)`,
			stream, s.Window.Start, s.Records, s.Tombstones, s.Untimed, int64(s.Digest))
	}
}

// Parts lists a window's staged records as they were at a revision, in the order of their commits.
func (c *Catalog) Parts(ctx context.Context, stream string, start, revision int64) (parts []stage.Part, err error) {
	var p stage.Part
	err = c.read(ctx, func(tx *txn) {
		tx.each(`SELECT name, size, checksum, window_start, window_end, row_group, records, tombstones, untimed, digest
			FROM segments JOIN files ON id = file_id WHERE segments.stream = $1 AND window_start = $2 AND revision <= $3 ORDER BY file_id`,
			args{stream, start, revision}, func() { parts = append(parts, p) },
			&p.File.Name, &p.File.Size, bits{&p.File.Checksum}, &p.Window.Start, &p.Window.End, &p.RowGroup, &p.Records, &p.Tombstones, &p.Untimed, bits{&p.Digest})
	})
	return parts, err
}

// Files lists a stream's staged files as they were at a revision.
func (c *Catalog) Files(ctx context.Context, stream string, revision int64) (files []stage.Object, err error) {
	var file stage.Object
	err = c.read(ctx, func(tx *txn) {
		tx.each(`SELECT name, size, checksum FROM files WHERE stream = $1 AND revision <= $2 ORDER BY id`, args{stream, revision},
			func() { files = append(files, file) }, &file.Name, &file.Size, bits{&file.Checksum})
	})
	return files, err
}

// Advances lists the offset ranges that a stream's commits covered, or only the lost ones, in order.
func (c *Catalog) Advances(ctx context.Context, stream string, onlyLost bool) (advances []stage.Advance, err error) {
	query := `SELECT partition_id, from_offset, to_offset, lost FROM advances WHERE stream = $1`
	if onlyLost {
		query += ` AND lost`
	}
	var a stage.Advance
	err = c.read(ctx, func(tx *txn) {
		tx.each(query+` ORDER BY partition_id, from_offset`, args{stream}, func() { advances = append(advances, a) }, &a.Partition, &a.From, &a.To.Next, &a.Lost)
	})
	return advances, err
}
