// Package clock waits in a way that a stop cuts short.
package clock

import (
	"context"
	"time"
)

// Pause waits, and reports whether ctx is still live.
func Pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	return ctx.Err() == nil
}
