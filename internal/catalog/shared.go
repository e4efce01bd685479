package catalog

import (
	"iter"
	"maps"
)

// Shared is a map that is cheap to fork, as forks have the entries that were there long before in common.
// The zero Shared is empty.
type Shared[K Cell | Slot, V Publication | Frozen | []Share] struct {
	// old is never changed once it has been forked. A nil entry in recent hides one of its keys.
	old, recent map[K]*V
}

// Find reports whether there is a value too.
func (s Shared[K, V]) Find(key K) (value V, found bool) {
	held, changed := s.recent[key]
	if !changed {
		held = s.old[key]
	}
	if held == nil {
		return value, false
	}
	return *held, true
}

// At returns the zero value for a key that has none.
func (s Shared[K, V]) At(key K) V {
	value, _ := s.Find(key)
	return value
}

// All yields the entries in no order.
func (s Shared[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for key, value := range s.old {
			if _, changed := s.recent[key]; !changed && !yield(key, *value) {
				return
			}
		}
		for key, value := range s.recent {
			if value != nil && !yield(key, *value) {
				return
			}
		}
	}
}

// without returns a copy that has nothing in common with s, so that the entries which it leaves out can be freed.
func (s Shared[K, V]) without(unwanted func(K) bool) Shared[K, V] {
	rest := map[K]*V{}
	for key, value := range s.All() {
		if !unwanted(key) {
			rest[key] = new(value)
		}
	}
	return Shared[K, V]{old: rest}
}

// With returns a fork with some changes, of which a nil one removes its key.
func (s Shared[K, V]) With(changes map[K]*V) Shared[K, V] {
	if len(changes) == 0 {
		return s
	}
	recent := make(map[K]*V, len(s.recent)+len(changes))
	maps.Copy(recent, s.recent)
	// Each fork copies the recent entries, and so it pays to copy all once those are about the square root.
	if maps.Copy(recent, changes); len(recent)*len(recent) <= len(s.old) {
		return Shared[K, V]{s.old, recent}
	}
	all := make(map[K]*V, len(s.old))
	maps.Copy(all, s.old)
	maps.Copy(all, recent)
	maps.DeleteFunc(all, func(_ K, value *V) bool { return value == nil })
	return Shared[K, V]{old: all}
}
