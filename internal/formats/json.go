// Package formats finds declared fields in raw records.
package formats

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// Shape is what a record holds at a path.
type Shape uint8

// A field is Absent also where something above it is null or missing.
const (
	Absent Shape = iota
	Null
	Scalar
	Nested
)

// Field is what was found at one path. The Text of a Scalar is a string's content, or a number or
// a boolean as written. It lasts until the next record is read.
type Field struct {
	Shape Shape
	Text  []byte
}

// JSON reads records that are JSON objects. It is not safe for concurrent use.
type JSON struct {
	root      branch
	fields    []Field
	decoder   jx.Decoder
	unescaper jx.Decoder
	unescaped []byte
	record    uint64
	// firstOnly ends the reading at the first field found.
	firstOnly bool
}

// branch is one key in the tree of declared paths.
type branch struct {
	key, path string
	fields    []int
	children  []*branch
	// seenIn is the last record that had this key.
	seenIn uint64
}

var (
	errNotObject = errors.New("not a JSON object")
	errNotUTF8   = errors.New("not valid UTF-8")
	errFound     = errors.New("found")
	byteOrder    = []byte("\ufeff")
)

// misfit is valid JSON that cannot be read by the declared paths.
type misfit struct{ path, problem string }

func (m misfit) Error() string { return fmt.Sprintf("field %q %s", m.path, m.problem) }

// NewJSON returns a reader of the given paths.
func NewJSON(paths ...[]string) *JSON {
	j := &JSON{fields: make([]Field, len(paths))}
	for field, path := range paths {
		at := &j.root
		for depth, key := range path {
			next := slices.IndexFunc(at.children, func(child *branch) bool { return child.key == key })
			if next < 0 {
				next = len(at.children)
				at.children = append(at.children, &branch{key: key, path: strings.Join(path[:depth+1], ".")})
			}
			at = at.children[next]
		}
		at.fields = append(at.fields, field)
	}
	return j
}

// Read checks the whole record, and returns a Field for each path.
func (j *JSON) Read(record []byte) ([]Field, error) {
	if !utf8.Valid(record) {
		return nil, errNotUTF8
	}
	j.firstOnly = false
	err := j.walk(record)
	// Only the bare io.EOF is the end; jx reports anything else that follows, whole or cut short.
	if err == nil && j.decoder.Skip() != io.EOF { //nolint:errorlint // See above.
		err = errors.New("text follows the object")
	}
	if err == nil {
		return j.fields, nil
	}
	if found, ok := errors.AsType[misfit](err); ok {
		return nil, found
	}
	if errors.Is(err, errNotObject) {
		return nil, err
	}
	for errors.Unwrap(err) != nil { // jx wraps the cause once for each level of nesting.
		err = errors.Unwrap(err)
	}
	return nil, fmt.Errorf("not valid JSON: %w", err)
}

// First returns the field of a reader with one path, and reads no further into the record.
func (j *JSON) First(record []byte) Field {
	j.firstOnly = true
	_ = j.walk(record) // A fault before the field leaves it Absent.
	return j.fields[0]
}

func (j *JSON) walk(record []byte) error {
	clear(j.fields)
	j.record++
	j.unescaped = j.unescaped[:0]
	j.decoder.ResetBytes(bytes.TrimPrefix(record, byteOrder))
	if j.decoder.Next() != jx.Object {
		return errNotObject
	}
	return j.object(&j.root)
}

func (j *JSON) object(parent *branch) error {
	members, err := j.decoder.ObjIter()
	if err != nil {
		return err
	}
	// Keys mostly come in the declared order, so the search begins after the last match.
	for next := 0; members.Next(); {
		var child *branch
		child, next = parent.find(members.Key(), next)
		if child == nil {
			err = j.decoder.Skip()
		} else {
			err = j.member(child)
		}
		if err != nil {
			return err
		}
	}
	return members.Err()
}

func (b *branch) find(key []byte, from int) (child *branch, next int) {
	at := from
	for range b.children {
		if at == len(b.children) {
			at = 0
		}
		if child = b.children[at]; child.key == string(key) {
			return child, at + 1
		}
		at++
	}
	return nil, from
}

func (j *JSON) member(b *branch) error {
	if b.seenIn == j.record {
		return misfit{b.path, "appears twice"}
	}
	b.seenIn = j.record
	field, err := j.value(b)
	if err != nil {
		return err
	}
	for _, index := range b.fields {
		j.fields[index] = field
	}
	if j.firstOnly && len(b.fields) > 0 {
		return errFound
	}
	return nil
}

func (j *JSON) value(b *branch) (Field, error) {
	kind := j.decoder.Next()
	switch kind {
	case jx.Null:
		return Field{Shape: Null}, j.decoder.Null()
	case jx.Object:
		return Field{Shape: Nested}, j.object(b)
	}
	raw, err := j.decoder.Raw()
	switch {
	case err != nil:
		return Field{}, err
	case len(b.children) > 0:
		return Field{}, misfit{b.path, "is not an object"}
	case kind == jx.Array:
		return Field{Shape: Nested}, nil
	case kind != jx.String:
		return Field{Scalar, raw}, nil
	case bytes.IndexByte(raw, '\\') < 0:
		return Field{Scalar, raw[1 : len(raw)-1]}, nil
	}
	return j.unescape(b, raw)
}

var replacement = regexp.MustCompile(`(?i)\x{FFFD}|\\ufffd`)

func (j *JSON) unescape(b *branch, quoted []byte) (_ Field, err error) {
	from := len(j.unescaped)
	j.unescaper.ResetBytes(quoted)
	if j.unescaped, err = j.unescaper.StrAppend(j.unescaped); err != nil {
		return Field{}, err
	}
	text := j.unescaped[from:]
	// jx turns half of a surrogate pair into U+FFFD, which would be a value that nobody sent.
	if n := bytes.Count(text, []byte("\uFFFD")); n > 0 && n > len(replacement.FindAll(quoted, -1)) {
		return Field{}, misfit{b.path, "has half of a surrogate pair"}
	}
	return Field{Scalar, text}, nil
}
