package sinks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"windrow/internal/objects"
	"windrow/internal/vector"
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
	folder objects.Folder
	owner  string
	epoch  int64
	// counted holds the rows of each table's partitions as they were last listed.
	counted map[string]map[int64]countedFile
}

type countedFile struct{ size, changed, rows int64 }

// NewLake returns a sink for an owner in a folder.
func NewLake(folder objects.Folder, owner string) *Lake {
	return &Lake{folder: folder, owner: owner, counted: map[string]map[int64]countedFile{}}
}

// LakeName is the Name of a Lake.
const LakeName = "parquet"

// Name implements Sink.
func (*Lake) Name() string { return LakeName }

// Server implements Sink.
func (*Lake) Server() *ClickHouse { return nil }

// ownerOf is empty for a folder that is nobody's.
func (l *Lake) ownerOf(name string) (string, error) {
	marked, err := objects.Read(l.folder, name+"/"+ownerFile)
	return string(marked), objects.IgnoreMissing(err)
}

// Holds implements Sink.
func (l *Lake) Holds(_ context.Context, name string) (bool, error) {
	owner, err := l.ownerOf(name)
	return owner == l.owner, err
}

// Close implements Sink.
func (*Lake) Close() error { return nil }

func (l *Lake) shadowPrefix() string { return shadowDir + "/" + shortHash(l.owner) + "_" }

func (l *Lake) newShadowName() string {
	return fmt.Sprintf("%s%d_%s.tmp", l.shadowPrefix(), l.epoch, rand.Text())
}

// Fence implements Sink.
func (l *Lake) Fence(_ context.Context, epoch int64) error {
	l.epoch = epoch
	shadows, err := l.folder.List(shadowDir)
	for _, shadow := range shadows {
		if madeIn, ours := epochOf(shadow.Name, l.shadowPrefix()); ours && madeIn < epoch {
			err = errors.Join(err, l.folder.Delete(shadow.Name))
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

func fileOf(table *Table, start int64) string {
	if table.Grid == nil {
		return path.Join(table.Name, dataFile)
	}
	return path.Join(table.Name, partitionName(table, start), dataFile)
}

// startOf returns the start of the partition that has a file's name, if one does.
func startOf(table *Table, file string) (int64, bool) {
	if table.Grid == nil {
		return 0, file == fileOf(table, 0)
	}
	at, err := schemas.ParseTime(strings.TrimPrefix(path.Base(path.Dir(file)), partitionPrefix), table.Grid.Zone)
	return at.Unix(), err == nil && fileOf(table, at.Unix()) == file
}

// list returns the partitions' files by start, and those that a table of another shape left.
func (l *Lake) list(table *Table) (partitions map[int64]objects.Entry, strays []string, err error) {
	entries, err := l.folder.List(table.Name)
	partitions = map[int64]objects.Entry{}
	for _, entry := range entries {
		folder, name := path.Split(strings.TrimPrefix(entry.Name, table.Name+"/"))
		if start, fits := startOf(table, entry.Name); fits {
			partitions[start] = entry
		} else if name == dataFile && (folder == "" || strings.HasPrefix(folder, partitionPrefix)) {
			strays = append(strays, entry.Name)
		}
	}
	return partitions, strays, err
}

func (l *Lake) removeStrays(table *Table) error {
	_, strays, err := l.list(table)
	for _, stray := range strays {
		err = errors.Join(err, l.removePartition(stray))
	}
	return err
}

func (l *Lake) removePartition(file string) error {
	return errors.Join(l.folder.Delete(file), l.folder.Delete(path.Dir(file)))
}

// Prepare implements Sink.
func (l *Lake) Prepare(ctx context.Context, table *Table) (map[int64]int64, error) {
	if err := errors.Join(l.claim(table.Name), l.claim(table.Newest)); err != nil {
		return nil, err
	}
	if err := l.removeStrays(table); err != nil {
		return nil, err
	}
	return l.Rows(ctx, table)
}

// Rows implements Sink. A file that is not Parquet counts as holding -1.
func (l *Lake) Rows(_ context.Context, table *Table) (map[int64]int64, error) {
	partitions, _, err := l.list(table)
	rows, counted := map[int64]int64{}, map[int64]countedFile{}
	for start, entry := range partitions {
		// A file's time may be to the second, so one that has just been written may change unseen.
		known := l.counted[table.Name][start]
		if known.size != entry.Size || known.changed != entry.Changed.UnixNano() || time.Since(entry.Changed) < time.Minute {
			if known.rows, err = l.rowsIn(entry.Name); err != nil {
				return nil, err
			}
		}
		rows[start], counted[start] = known.rows, countedFile{entry.Size, entry.Changed.UnixNano(), known.rows}
	}
	l.counted[table.Name] = counted
	return rows, err
}

// claim marks a table's folder as this owner's, unless it holds anything of someone else's. It comes
// before each write too, which would otherwise make a deleted folder again without the mark.
func (l *Lake) claim(name string) error {
	if name == "" {
		return nil
	}
	if owner, err := l.ownerOf(name); err != nil || owner == l.owner {
		return err
	}
	entries, err := l.folder.List(name)
	if err == nil && len(entries) == 0 {
		return l.folder.Put(name+"/"+ownerFile, l.newShadowName(), func(out io.Writer) error {
			_, err := io.WriteString(out, l.owner)
			return err
		})
	}
	if owner, _ := l.ownerOf(name); err == nil && owner != l.owner { // Another write may just have marked it.
		return &ForeignError{"the folder " + l.folder.Location(name), l.owner, owner}
	}
	return err
}

// Load implements Sink.
func (l *Lake) Load(_ context.Context, table *Table, start int64, rows []vector.Batch) (Shadow, error) {
	shadow := &lakeShadow{lake: l, table: table, name: l.newShadowName(), start: start, rows: vector.CountRows(rows)}
	return shadow, shadow.write(rows)
}

// Vacate implements Sink.
func (l *Lake) Vacate(_ context.Context, table *Table, start int64) (Shadow, error) {
	// An hour of a table that has become daily would be given its day's name. Prepare removed it.
	if named, _ := startOf(table, fileOf(table, start)); named != start {
		return nothingToDo{}, nil
	}
	shadow := &lakeShadow{lake: l, table: table, name: l.newShadowName(), start: start, vacates: true}
	return shadow, shadow.write(nil)
}

// Settle implements Sink. Layouts change file by file here, so readers always see the current one.
func (l *Lake) Settle(_ context.Context, table *Table, outline Outline) (bool, error) {
	if table.Newest == "" {
		return true, nil
	}
	if err := l.claim(table.Newest); err != nil {
		return true, err
	}
	return true, l.linkNewest(table, outline)
}

// NewestDigest implements Sink.
func (l *Lake) NewestDigest(ctx context.Context, table *Table) (Digest, error) {
	digests, err := l.Digests(ctx, &Table{Name: table.Newest})
	return digests[0], err
}

// linkNewest goes by way of a shadow, which the fence deletes.
func (l *Lake) linkNewest(table *Table, outline Outline) error {
	newest, link := &Table{Name: table.Newest}, l.newShadowName()
	err := l.removeStrays(newest)
	if err == nil && outline.HasNewest {
		err = l.folder.Copy(fileOf(table, outline.Newest), link)
	}
	if (err == nil && !outline.HasNewest) || errors.Is(err, fs.ErrNotExist) {
		return l.folder.Delete(fileOf(newest, 0))
	} else if err != nil {
		return err
	}
	return l.folder.Move(link, fileOf(newest, 0))
}

// Digests implements Sink. A partition is one file, so the checksum is of its bytes.
func (l *Lake) Digests(_ context.Context, table *Table) (map[int64]Digest, error) {
	partitions, _, err := l.list(table)
	digests := map[int64]Digest{}
	for start, entry := range partitions {
		if digests[start], err = l.digestOf(entry.Name); errors.Is(err, fs.ErrNotExist) {
			delete(digests, start)
		} else if err != nil {
			return nil, err
		}
	}
	return digests, objects.IgnoreMissing(err)
}

// Examine implements Sink.
func (l *Lake) Examine(context.Context) (detail, warning string, err error) {
	return l.folder.Location("") + " can be written", "", objects.TryWriting(l.folder)
}
