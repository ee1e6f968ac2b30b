package service

import (
	"context"
	"math"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	shortBytes = 8 << 10
	// shareBytes is how much body one share of a lane stands for. A request's memory grows with its body.
	shareBytes = 128 << 10
)

// queues has a lane for each size of body, so that long texts neither fill the queue of short ones nor run in such
// numbers that they exhaust memory.
type queues struct {
	bySize       []*lane
	withoutModel *lane
	// Bodies that are still arriving hold no place in a lane.
	uploads, uploadedBytes atomic.Int64
}

type lane struct {
	name     string
	maxBytes int
	places   chan struct{} // requests waiting or running
	next     chan struct{} // held while a request gathers its shares, so that two never each hold half
	shares   chan struct{} // held by running requests
}

func newQueues(queue int) *queues {
	sized := func(name string, maxBytes, places, shares int) *lane {
		return &lane{name, maxBytes, make(chan struct{}, max(places, 1)), make(chan struct{}, 1), make(chan struct{}, shares)}
	}
	return &queues{
		bySize: []*lane{
			sized("short", shortBytes, queue, 32),
			sized("medium", shareBytes, queue/4, 4),
			sized("long", math.MaxInt, queue/32, 16),
		},
		withoutModel: sized("no_model", math.MaxInt, queue, 4),
	}
}

func (q *queues) forSize(bodyBytes int) *lane {
	at := 0
	for bodyBytes > q.bySize[at].maxBytes {
		at++
	}
	return q.bySize[at]
}

// run does the work once it has a place and its shares of the lane.
func (l *lane) run(ctx context.Context, bodyBytes int, patience time.Duration, work func() error) error {
	select {
	case l.places <- struct{}{}:
		defer func() { <-l.places }()
	default:
		return Refuse(http.StatusTooManyRequests, "the queue for %s requests is full; try again shortly", l.name)
	}
	// No request takes more than half, so that one alone keeps nobody waiting.
	held, err := l.gather(ctx, min(1+(bodyBytes-1)/shareBytes, cap(l.shares)/2), patience)
	defer func() {
		for range held {
			<-l.shares
		}
	}()
	if err != nil {
		return err
	}
	return work()
}

// gather returns how many shares it took, which is all that were wanted unless there is an error.
func (l *lane) gather(ctx context.Context, wanted int, patience time.Duration) (held int, err error) {
	timeout := time.After(patience)
	take := func(from chan struct{}) error {
		select {
		case from <- struct{}{}:
			return nil
		case <-timeout:
			return Refuse(http.StatusServiceUnavailable, "no turn came within %s; try again shortly", patience)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := take(l.next); err != nil {
		return 0, err
	}
	defer func() { <-l.next }()
	for ; held < wanted; held++ {
		if err := take(l.shares); err != nil {
			return held, err
		}
	}
	return held, nil
}
