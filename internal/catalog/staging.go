package catalog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"windrow/stage"
)

// Commit makes files visible and moves positions in one transaction (invariant 1), unless a
// partition has moved since: then it returns stage.ErrMoved and changes nothing.
func (c *Catalog) Commit(ctx context.Context, commit stage.Commit) error {
	return c.write(ctx, func(tx *txn) error { return apply(tx, commit) })
}

// CommitAll is Commit for several feeds at once.
func (c *Catalog) CommitAll(ctx context.Context, byFeed map[int64]*stage.Commit) error {
	return c.write(ctx, func(tx *txn) (err error) {
		for _, commit := range byFeed {
			err = errors.Join(err, apply(tx, *commit))
		}
		return err
	})
}

func apply(tx *txn, commit stage.Commit) error {
	var stream, filing, reading string
	tx.get(`SELECT stream, filing, reading FROM feeds WHERE id = $1`, args{commit.Feed}, &stream, &filing, &reading)
	if commit.Reading != "" && commit.Reading != reading {
		return fmt.Errorf("the source is now read otherwise: %w", stage.ErrOutdated)
	}
	revision := revise(tx, len(commit.Files)+len(commit.Inputs)+len(commit.Forget)+len(commit.Merged) > 0)
	if !advance(tx, commit, revision) || !retireReplaced(tx, commit, revision) || !mayStage(tx, commit) {
		return stage.ErrMoved
	}
	copies := len(commit.Refiled)+len(commit.Merged) > 0
	for _, file := range commit.Files {
		if file.Filing != filing {
			return fmt.Errorf("stream %s is now filed in %s: %w", stream, filing, stage.ErrOutdated)
		}
		insertFile(tx, stream, commit.Feed, revision, file, copies)
	}
	if len(commit.Files) > 0 && !copies {
		tx.exec(`UPDATE feeds SET staged_at = $2 WHERE id = $1`, commit.Feed, time.Now().UnixMilli())
	}
	replaceInputs(tx, commit, revision)
	return nil
}

// advance reports whether each partition was where its advance starts.
func advance(tx *txn, commit stage.Commit, revision int64) bool {
	for _, a := range commit.Advances {
		moved := tx.exec(`UPDATE positions SET next_offset = $4, complete_from = $6,
				watermark = CASE WHEN watermark > $5 THEN watermark ELSE $5 END
			WHERE feed_id = $1 AND partition_id = $2 AND next_offset = $3`,
			commit.Feed, a.Partition, a.From, a.To.Next, a.To.Watermark, a.To.CompleteFrom)
		if moved == 0 {
			return false
		}
		if a.To.Next > a.From {
			tx.exec(`INSERT INTO advances VALUES ($1, $2, $3, $4, $5, $6)`, commit.Feed, a.Partition, a.From, a.To.Next, a.Lost, revision)
		}
	}
	return true
}

// retireReplaced reports whether all the files that a commit names were still as it found them.
func retireReplaced(tx *txn, commit stage.Commit, revision int64) bool {
	for condition, names := range map[string][]string{`name = $1 AND misfiled`: commit.Refiled, `name = $1 AND NOT misfiled`: commit.Merged} {
		for _, name := range names {
			if retire(tx, revision, condition, name) == 0 {
				return false
			}
		}
	}
	for _, part := range commit.Expired {
		keepCounting(tx, part)
	}
	for _, input := range commit.Inputs {
		if commit.Anew {
			release(tx, revision, commit.Feed, input.Content())
		}
	}
	return true
}

// mayStage is false for a file that has been condemned, or may hold someone who has been erased.
func mayStage(tx *txn, commit stage.Commit) bool {
	refused := false
	if len(commit.Files) > 0 && len(commit.Merged) == 0 {
		tx.get(`SELECT TRUE FROM store WHERE erasures != $1`, args{commit.Erasures}, &refused)
	}
	for _, file := range commit.Files {
		tx.get(`SELECT TRUE FROM condemned WHERE name = $1`, args{file.Name}, &refused)
	}
	return !refused
}

// revise returns the store's revision, which it raises if staged records are about to change.
func revise(tx *txn, changes bool) (revision int64) {
	tx.get(`UPDATE store SET revision = revision + CASE WHEN $1 THEN 1 ELSE 0 END RETURNING revision`, args{changes}, &revision)
	return revision
}

func insertFile(tx *txn, stream string, feed, revision int64, file stage.File, copied bool) {
	var id int64
	tx.get(`INSERT INTO files (stream, feed_id, name, size, checksum, revision, content, label, copied, written_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id`,
		args{stream, feed, file.Name, file.Size, int64(file.Checksum), revision, file.Content, file.Label, copied, time.Now().UnixMilli()}, &id)
	for _, s := range file.Segments {
		tx.exec(`INSERT INTO segments VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
			stream, s.Window.Start, s.Window.End, id, s.RowGroup, s.Records, s.Tombstones, s.Untimed, int64(s.Digest), s.Erased)
		addToWindow(tx, feed, s, 1)
	}
}

// addToWindow counts a segment in, or with a sign of -1 out. A window that is left without records stays, to show that it has changed.
func addToWindow(tx *txn, feed int64, s stage.Segment, sign int64) {
	// (a | b) - (a & b) is XOR, which SQLite lacks.
	tx.exec(`INSERT INTO raw_windows AS w VALUES ($1, $2, $3, $4, $5, $6, (SELECT revision FROM store), $7) ON CONFLICT (feed_id, window_start) DO UPDATE
		SET records = w.records + $3, tombstones = w.tombstones + $4, untimed = w.untimed + $5, digest = (w.digest | $6) - (w.digest & $6),
			revision = excluded.revision, erased = w.erased + $7`,
		feed, s.Window.Start, sign*s.Records, sign*s.Tombstones, sign*s.Untimed, int64(s.Digest), sign*s.Erased)
}

// replaceInputs also retires the files whose content no input has any more.
func replaceInputs(tx *txn, commit stage.Commit, revision int64) {
	var released []string
	var content string
	forget := func(name string) {
		tx.each(`DELETE FROM inputs WHERE feed_id = $1 AND name = $2 RETURNING content`, args{commit.Feed, name},
			func() { released = append(released, content) }, &content)
	}
	for _, name := range commit.Forget {
		forget(name)
	}
	for _, i := range commit.Inputs {
		forget(i.Name)
		tx.exec(`INSERT INTO inputs VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
			commit.Feed, i.Name, i.Stamp, i.Digest, i.Reading, i.Content(), i.Partition, i.Size, i.Records)
	}
	for _, content := range released {
		held := false
		if tx.get(`SELECT TRUE FROM inputs WHERE feed_id = $1 AND content = $2 LIMIT 1`, args{commit.Feed, content}, &held); !held {
			release(tx, revision, commit.Feed, content)
		}
	}
}

// release ends the records that an input gave.
func release(tx *txn, revision, feed int64, content string) {
	retire(tx, revision, `feed_id = $1 AND content = $2`, feed, content)
	stopCounting(tx, feed, content)
}

// retire ends the live files that meet a condition, and counts them. Earlier snapshots still read them.
func retire(tx *txn, revision int64, condition string, values ...any) int64 {
	condition = `retired_in IS NULL AND ` + condition
	for _, part := range readParts(tx, condition, values...) {
		addToWindow(tx, part.Feed, part.Segment, -1)
	}
	return tx.exec(fmt.Sprintf(`UPDATE files SET misfiled = FALSE, retired_in = %d, retired_at = %d WHERE `, revision, time.Now().UnixMilli())+condition, values...)
}

// readParts returns them in the order of their commits.
func readParts(tx *txn, condition string, values ...any) (parts []stage.Part) {
	var p stage.Part
	tx.each(`SELECT name, size, checksum, feed_id, content, label, window_start, window_end, row_group, records, tombstones, untimed, erased, digest
		FROM segments JOIN files ON id = file_id WHERE `+condition+` ORDER BY file_id, row_group`, values, func() { parts = append(parts, p) },
		&p.File.Name, &p.File.Size, bits{&p.File.Checksum}, &p.Feed, &p.Content, &p.Label,
		&p.Window.Start, &p.Window.End, &p.RowGroup, &p.Records, &p.Tombstones, &p.Untimed, &p.Erased, bits{&p.Digest})
	return parts
}

const liveAtRevision = `revision <= $2 AND (retired_in IS NULL OR retired_in > $2)`

// Parts lists a window's staged records as they were at a revision.
func (c *Catalog) Parts(ctx context.Context, stream string, start, revision int64) (parts []stage.Part, err error) {
	err = c.readStaging(ctx, func(tx *txn) {
		parts = readParts(tx, `segments.stream = $1 AND window_start = $3 AND `+liveAtRevision, stream, revision, start)
	})
	return parts, err
}

// LatestParts lists the last parts to bring a window new records, up to a revision, although they may have been replaced since.
func (c *Catalog) LatestParts(ctx context.Context, stream string, start, revision int64) (parts []stage.Part, err error) {
	const inWindow = `segments.stream = $1 AND window_start = $3`
	err = c.readStaging(ctx, func(tx *txn) {
		parts = readParts(tx, inWindow+` AND file_id IN (SELECT file_id FROM segments JOIN files ON id = file_id
			WHERE `+inWindow+` AND revision <= $2 AND NOT copied ORDER BY file_id DESC LIMIT 500)`, stream, revision, start)
	})
	return parts, err
}

// Misfiled lists the parts of some of a feed's files that lie by an earlier rule, or none if there are no more.
func (c *Catalog) Misfiled(ctx context.Context, feed int64) (parts []stage.Part, err error) {
	err = c.read(ctx, func(tx *txn) {
		parts = readParts(tx, `id IN (SELECT id FROM files WHERE feed_id = $1 AND misfiled ORDER BY id LIMIT 1000)`, feed)
	})
	return parts, err
}

// Oldest returns the first of a feed's windows from some time on whose records are kept. It has none if there is no such window.
func (c *Catalog) Oldest(ctx context.Context, feed, from int64) (oldest stage.Segment, err error) {
	err = c.read(ctx, func(tx *txn) {
		tx.get(`SELECT window_start, window_end, sum(records), sum(untimed), sum(erased) FROM segments JOIN files ON id = file_id
			WHERE feed_id = $1 AND retired_in IS NULL AND NOT misfiled AND window_start >= $2
			AND NOT EXISTS (SELECT 1 FROM horizons WHERE horizons.stream = segments.stream AND horizon > window_start)
			GROUP BY window_start, window_end ORDER BY window_start LIMIT 1`,
			args{feed, from}, &oldest.Window.Start, &oldest.Window.End, &oldest.Records, &oldest.Untimed, &oldest.Erased)
	})
	return oldest, err
}

// SmallParts lists those of a topic's files under a size, file by file, where at least so many of them have the same last window.
func (c *Catalog) SmallParts(ctx context.Context, feed, under int64, fewest int) (parts []stage.Part, err error) {
	err = c.read(ctx, func(tx *txn) {
		parts = readParts(tx, `id IN (SELECT id FROM (
			SELECT id, count(*) OVER (PARTITION BY max(window_end)) AS peers FROM files JOIN segments ON id = file_id
			WHERE feed_id = $1 AND content = '' AND retired_in IS NULL AND NOT misfiled AND size < $2 GROUP BY id) AS small WHERE peers >= $3)`, feed, under, fewest)
	})
	return parts, err
}

// Files lists a stream's staged files as they were at a revision.
func (c *Catalog) Files(ctx context.Context, stream string, revision int64) (files []stage.Object, err error) {
	var file stage.Object
	err = c.readStaging(ctx, func(tx *txn) {
		tx.each(`SELECT name, size, checksum FROM files WHERE stream = $1 AND `+liveAtRevision+` ORDER BY id`, args{stream, revision},
			func() { files = append(files, file) }, &file.Name, &file.Size, bits{&file.Checksum})
	})
	return files, err
}

// MisfileUntimed marks a source's files that hold records without a time, so that they are filed again.
func (c *Catalog) MisfileUntimed(ctx context.Context, stream, source string) error {
	return c.write(ctx, func(tx *txn) error {
		tx.exec(`UPDATE files SET misfiled = TRUE WHERE feed_id IN (SELECT id FROM feeds WHERE stream = $1 AND source = $2) AND retired_in IS NULL
			AND EXISTS (SELECT 1 FROM segments WHERE file_id = files.id AND untimed > 0)`, stream, source)
		return nil
	})
}
