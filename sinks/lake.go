package sinks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"windrow/internal/durable"
	"windrow/schemas"
)

const (
	dataFile = "data.parquet"
	// Readers of a lake pass over names that begin with an underscore.
	ownerFile       = schemas.ReservedPrefix + "_owner"
	shadowDir       = schemas.ReservedPrefix + "_shadows"
	partitionPrefix = schemas.WindowColumn + "="
)

// Lake publishes each partition as one Parquet file, table/window_start=.../data.parquet.
type Lake struct {
	dir, owner string
	epoch      int64
}

// NewLake returns a sink for an owner in a directory.
func NewLake(dir, owner string) *Lake { return &Lake{dir: dir, owner: owner} }

// Name implements Sink.
func (*Lake) Name() string { return "parquet" }

// Close implements Sink.
func (*Lake) Close() error { return nil }

func (l *Lake) shadowPrefix() string { return shortHash(l.owner) + "_" }

func (l *Lake) newShadowPath() string {
	return filepath.Join(l.dir, shadowDir, fmt.Sprintf("%s%d_%s.tmp", l.shadowPrefix(), l.epoch, rand.Text()))
}

// Fence implements Sink.
func (l *Lake) Fence(_ context.Context, epoch int64) error {
	l.epoch = epoch
	shadows, err := listDir(filepath.Join(l.dir, shadowDir))
	for _, shadow := range shadows {
		if madeIn, ours := epochOf(shadow.Name(), l.shadowPrefix()); ours && madeIn < epoch {
			err = errors.Join(err, removeFile(filepath.Join(l.dir, shadowDir, shadow.Name())))
		}
	}
	return err
}

// partitionName is a date for whole days, and else the time in UTC, as an hour can come twice.
func partitionName(table *Table, start int64) string {
	if table.Grid.Size.Calendar() {
		return partitionPrefix + table.Grid.Label(start)
	}
	return partitionPrefix + time.Unix(start, 0).UTC().Format(time.RFC3339)
}

func (l *Lake) path(table *Table, start int64) string {
	if table.Grid == nil {
		return filepath.Join(l.dir, table.Name, dataFile)
	}
	return filepath.Join(l.dir, table.Name, partitionName(table, start), dataFile)
}

// list returns the partitions' files by start, and those that a table of another shape left.
func (l *Lake) list(table *Table) (partitions map[int64]string, strays []string, err error) {
	dir := filepath.Join(l.dir, table.Name)
	entries, err := listDir(dir)
	partitions = map[int64]string{}
	for _, entry := range entries {
		path, start := filepath.Join(dir, entry.Name()), int64(0)
		if label, isPartition := strings.CutPrefix(entry.Name(), partitionPrefix); isPartition {
			path = filepath.Join(path, dataFile)
			if table.Grid != nil {
				at, _ := schemas.ParseTime(label, table.Grid.Zone) // A bad label fails the comparison below.
				start = at.Unix()
			}
		} else if entry.Name() != dataFile {
			continue
		}
		if path == l.path(table, start) {
			partitions[start] = path
		} else {
			strays = append(strays, path)
		}
	}
	return partitions, strays, err
}

// Prepare implements Sink. A file that cannot be read counts as holding -1 rows.
func (l *Lake) Prepare(_ context.Context, table *Table) (map[int64]int64, error) {
	if err := errors.Join(l.claim(table.Name), l.claim(table.Newest)); err != nil {
		return nil, err
	}
	partitions, strays, err := l.list(table)
	for _, stray := range strays {
		err = errors.Join(err, removePartition(stray))
	}
	rows := map[int64]int64{}
	for start, path := range partitions {
		rows[start] = rowsIn(path)
	}
	return rows, err
}

// claim marks a table's folder as this owner's, unless it holds anything of someone else's.
func (l *Lake) claim(name string) error {
	if name == "" {
		return nil
	}
	dir := filepath.Join(l.dir, name)
	entries, err := listDir(dir)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return l.put(filepath.Join(dir, ownerFile), strings.NewReader(l.owner))
	}
	if owner, _ := os.ReadFile(filepath.Join(dir, ownerFile)); string(owner) != l.owner {
		return &ForeignError{"the folder " + dir, l.owner, string(owner)}
	}
	return nil
}

func (l *Lake) put(path string, content io.Reader) error {
	shadow := l.newShadowPath()
	err := durable.Create(shadow, func(out io.Writer) error {
		_, err := io.Copy(out, content)
		return err
	})
	if err != nil {
		return err
	}
	return durable.Rename(shadow, path)
}

// Load implements Sink.
func (l *Lake) Load(_ context.Context, table *Table, start int64, rows []arrow.Record) (Shadow, error) {
	shadow := &lakeShadow{l.newShadowPath(), l.path(table, start), countRows(rows)}
	return shadow, durable.Create(shadow.path, func(out io.Writer) error { return writeParquet(out, table.Columns, rows) })
}

// Remove implements Sink.
func (l *Lake) Remove(_ context.Context, table *Table, start int64) error {
	return removePartition(l.path(table, start))
}

// Settle implements Sink. The newest partition's file is linked under the second name.
func (l *Lake) Settle(_ context.Context, table *Table, outline Outline) error {
	if table.Newest == "" {
		return nil
	}
	newest := &Table{Name: table.Newest}
	_, strays, err := l.list(newest)
	for _, stray := range strays {
		err = errors.Join(err, removePartition(stray))
	}
	link := l.newShadowPath()
	if err := errors.Join(err, durable.MkdirAll(filepath.Dir(link))); err != nil {
		return err
	}
	if err = os.Link(l.path(table, outline.Newest), link); !outline.HasNewest || errors.Is(err, fs.ErrNotExist) {
		return errors.Join(removeFile(link), removeFile(l.path(newest, 0)))
	} else if err != nil {
		return err
	}
	// Renaming a link onto the same file leaves both names.
	return errors.Join(durable.Rename(link, l.path(newest, 0)), removeFile(link))
}

// Digests implements Sink. A partition is one file, so the checksum is of its bytes.
func (l *Lake) Digests(_ context.Context, table *Table) (map[int64]Digest, error) {
	partitions, _, err := l.list(table)
	digests := map[int64]Digest{}
	for start, path := range partitions {
		if digests[start], err = digestFile(path); errors.Is(err, fs.ErrNotExist) {
			delete(digests, start)
		} else if err != nil {
			return nil, err
		}
	}
	return digests, ignoreMissing(err)
}

type lakeShadow struct {
	path, target string
	rows         int64
}

func (s *lakeShadow) Digest(context.Context) (Digest, error) { return digestFile(s.path) }
func (s *lakeShadow) Discard(context.Context) error          { return removeFile(s.path) }

func (s *lakeShadow) Publish(context.Context) error {
	if rowsIn(s.path) != s.rows {
		return fmt.Errorf("the shadow of %s no longer holds its %d rows, and was not published", s.target, s.rows)
	}
	return durable.Rename(s.path, s.target)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func listDir(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	return entries, ignoreMissing(err)
}

func removeFile(path string) error { return ignoreMissing(os.Remove(path)) }

func removePartition(path string) error {
	err := removeFile(path)
	_ = os.Remove(filepath.Dir(path)) // It stays if it holds anything else.
	return err
}
