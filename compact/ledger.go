// Package compact turns a window's raw records into typed events, and folds events into summaries.
package compact

import "fmt"

// Ledger accounts for the records of a window (invariant 8):
// Staged = Accepted + Duplicates + Rejected + Tombstones.
type Ledger struct {
	Staged     int64 `json:"staged"`
	Accepted   int64 `json:"accepted"`
	Duplicates int64 `json:"duplicates"`
	Rejected   int64 `json:"rejected"`
	Tombstones int64 `json:"tombstones"`
	// Conflicts are the duplicates that differ from the record that won, with no version to say why.
	Conflicts int64 `json:"conflicts"`
	// FirstReject is the place and reason of the reject with the lowest position.
	FirstReject string `json:"first_reject,omitempty"`
}

// Reject is a record that does not fit its stream's columns.
type Reject struct {
	Partition int32
	Offset    int64
	Reason    string
	Value     []byte
}

func (r Reject) String() string {
	return fmt.Sprintf("partition %d offset %d: %s", r.Partition, r.Offset, r.Reason)
}

func (r Reject) before(other Reject) bool {
	return r.Partition < other.Partition || (r.Partition == other.Partition && r.Offset < other.Offset)
}
