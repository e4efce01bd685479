package stage

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"windrow/schemas"
)

// Record is one record as its source gave it (invariant 2).
type Record struct {
	Partition int32
	Offset    int64
	// Timestamp is the source's time, in Unix milliseconds.
	Timestamp int64
	// Key, Headers and Value are nil where the source had none. Without a Value, a record is a tombstone.
	Key, Headers, Value []byte
}

// AppendHeader adds a header to a record's Headers: its name and then its value, each after its
// length as a zigzag varint, which is -1 for a null value. Kafka writes them the same way.
func AppendHeader(headers []byte, name string, value []byte) []byte {
	headers = append(binary.AppendVarint(headers, int64(len(name))), name...)
	if value == nil {
		return binary.AppendVarint(headers, -1)
	}
	return append(binary.AppendVarint(headers, int64(len(value))), value...)
}

func (r *Record) hash() uint64 {
	var fixed [48]byte
	binary.LittleEndian.PutUint64(fixed[0:], uint64(r.Partition))
	binary.LittleEndian.PutUint64(fixed[8:], uint64(r.Offset))
	binary.LittleEndian.PutUint64(fixed[16:], uint64(r.Timestamp))
	for i, field := range [...][]byte{r.Key, r.Headers, r.Value} {
		if field != nil {
			binary.LittleEndian.PutUint64(fixed[24+8*i:], xxh3.Hash(field))
		}
	}
	return xxh3.Hash(fixed[:])
}

// Contents describes a set of records, whatever their order and however they lie in files.
type Contents struct {
	Records    int64 `json:"records"`
	Tombstones int64 `json:"tombstones"`
	// Untimed records had no readable time, and were filed by their Timestamp.
	Untimed int64 `json:"untimed"`
	// Digest is the XOR of the records' hashes. No two cancel, as each has its own position.
	Digest uint64 `json:"digest,string"`
}

// Segment is one window's records in one file, and one row group of it.
type Segment struct {
	Window   schemas.Window `json:"window"`
	RowGroup int            `json:"row_group"`
	Contents
}

// File is a staged file.
type File struct {
	Object
	// Filing is the rule by which its records were put into windows.
	Filing   string
	Segments []Segment
}

// Part is a segment with the file that holds it.
type Part struct {
	File Object
	Segment
}
