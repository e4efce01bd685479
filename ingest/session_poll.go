package ingest

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"windrow/internal/clock"
	"windrow/stage"
)

const (
	idlePoll    = 200 * time.Millisecond
	layoutEvery = 3 * time.Second
	mostLanes   = 4
)

// poller fetches some of a session's partitions.
type poller struct {
	session *session
	polls   chan<- []chunk
	order   []int32
	// offsets has an entry for each of the topic's partitions.
	offsets []int64
	// bytes is about the most that one fetch brings.
	bytes     int
	topic     layout
	described time.Time
}

func (s *session) newPoller(topic layout, from []stage.Position, polls chan<- []chunk) *poller {
	p := &poller{session: s, polls: polls, order: slices.Clone(s.assigned), bytes: max(s.Stream.BatchSize, bytesPerPartition), topic: topic, described: time.Now()}
	for _, position := range from {
		p.offsets = append(p.offsets, position.Next)
	}
	return p
}

// run fetches until it fails or ctx ends.
func (p *poller) run(ctx context.Context) error {
	for {
		behind, err := p.poll(ctx)
		if err == nil && behind {
			err = p.catchUp(ctx)
		} else if err == nil {
			clock.Pause(ctx, idlePoll)
		}
		if err != nil {
			return err
		}
	}
}

// catchUp deals the partitions into lanes, so that one's reply is decoded while the next waits for the broker. It ends once any has caught up.
func (p *poller) catchUp(ctx context.Context) error {
	lanes := make([]poller, min(len(p.order), max(runtime.GOMAXPROCS(0), 2), mostLanes))
	var caughtUp atomic.Bool
	polling, ctx := errgroup.WithContext(ctx)
	for i := range lanes {
		lane := &lanes[i]
		*lane = *p
		lane.order, lane.bytes = slices.Clone(p.order[i*len(p.order)/len(lanes):(i+1)*len(p.order)/len(lanes)]), p.bytes/len(lanes)
		polling.Go(func() error {
			for !caughtUp.Load() {
				if behind, err := lane.poll(ctx); err != nil {
					return err
				} else if !behind {
					caughtUp.Store(true)
				}
			}
			return nil
		})
	}
	err := polling.Wait()
	latest := slices.MaxFunc(lanes, func(a, b poller) int { return a.described.Compare(b.described) })
	p.topic, p.described = latest.topic, latest.described // Leaders may have moved meanwhile.
	return err
}

// poll fetches once, and reports whether more is waiting.
func (p *poller) poll(ctx context.Context) (behind bool, _ error) {
	chunks, err := p.session.Cluster.fetch(ctx, p.topic, p.order, p.offsets, p.bytes)
	if err != nil {
		return false, err
	}
	moved := slices.ContainsFunc(chunks, func(c chunk) bool { return c.next > p.offsets[c.partition] })
	// Fetches go by name, so records count only once the topic is seen to be the same one after.
	if moved || time.Since(p.described) > layoutEvery {
		if err := p.describeAgain(ctx); err != nil {
			return false, err
		}
	}
	for _, c := range chunks {
		behind = behind || (c.next > p.offsets[c.partition] && c.drainedAt.IsZero())
		p.offsets[c.partition] = c.next
	}
	// A full reply serves the first partitions only, so they take turns.
	if len(p.order) > 0 {
		p.order = append(p.order[1:], p.order[0])
	}
	select {
	case p.polls <- chunks:
		return behind, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (p *poller) describeAgain(ctx context.Context) (err error) {
	s := p.session
	p.topic, err = s.Cluster.describe(ctx)
	switch p.described = time.Now(); {
	case err != nil:
		return err
	case !p.topic.origin.Continues(s.origin):
		return &stage.OriginError{Stream: s.Stream.Name, Had: s.origin, Found: p.topic.origin}
	case len(p.topic.leaders) > int(s.partitions.Load()):
		s.partitions.Store(int32(len(p.topic.leaders)))
		return errRegroup
	}
	return nil
}
