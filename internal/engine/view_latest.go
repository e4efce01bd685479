package engine

import (
	"context"
	"sync"
	"time"
)

// latest is a value that takes a while to make, and is made again in the background once it is asked for too late.
type latest[Value *View | *Overview | map[string][]ColumnView] struct {
	// begin starts what ends in set.
	begin func()

	mutex sync.Mutex
	value Value
	err   error
	known bool
	until time.Time
	// making is nil unless the next is being made, and closed when it has been.
	making  chan struct{}
	began   time.Time
	askedAt time.Time
}

// get waits for the next value until that has been so long in the making, and for the first however long it takes.
func (l *latest[Value]) get(ctx context.Context, patience time.Duration) (Value, error) {
	l.mutex.Lock()
	if l.askedAt = time.Now(); l.making == nil && l.askedAt.After(l.until) {
		l.making, l.began = make(chan struct{}), time.Now()
		l.begin()
	}
	making, known, giveUp := l.making, l.known, l.began.Add(patience)
	l.mutex.Unlock()
	var impatient <-chan time.Time
	if known {
		impatient = time.After(time.Until(giveUp))
	}
	if making != nil {
		select {
		case <-making:
		case <-impatient:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.value, l.err
}

func (l *latest[Value]) set(value Value, err error, until time.Time) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	close(l.making)
	l.value, l.err, l.known, l.until, l.making = value, err, true, until, nil
}

// dropUnasked lets go of the value, and reports so, if nobody has asked for it for a while.
func (l *latest[Value]) dropUnasked(while time.Duration) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.making != nil || time.Since(l.askedAt) < while {
		return false
	}
	l.value, l.err, l.known, l.until = nil, nil, false, time.Time{}
	return true
}
