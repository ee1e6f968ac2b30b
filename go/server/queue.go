package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"os"
	"time"
)

// lane is the queue for request bodies up to one size. Each size has its own, so that long texts neither fill
// the queue of short ones nor run in such numbers that they exhaust memory.
type lane struct {
	name     string
	maxBytes int64
	places   chan struct{} // requests being read, waiting or running
	running  chan struct{}
}

func newLanes(queue int) []*lane {
	sized := func(name string, maxBytes int64, places, running int) *lane {
		return &lane{name, maxBytes, make(chan struct{}, max(places, 1)), make(chan struct{}, running)}
	}
	return []*lane{
		sized("short", 8<<10, queue, 32),
		sized("medium", 128<<10, queue/4, 4),
		sized("long", math.MaxInt64-1, queue/32, 1),
	}
}

func (l *lane) enter() error {
	select {
	case l.places <- struct{}{}:
		return nil
	default:
		return refuse(http.StatusTooManyRequests, "the queue for %s requests is full; try again shortly", l.name)
	}
}

func (l *lane) leave() { <-l.places }

func (l *lane) start(ctx context.Context, patience time.Duration) error {
	select {
	case l.running <- struct{}{}:
		return nil
	case <-time.After(patience):
		return refuse(http.StatusServiceUnavailable, "no turn came within %s; try again shortly", patience)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *lane) finish() { <-l.running }

// admit reads the body while holding a place in a lane, which the caller must leave.
// A body of unstated length moves on to the next lane as it outgrows each.
func (s *Server) admit(r *http.Request) ([]byte, *lane, error) {
	limit := s.config.MaxBodyBytes
	var body bytes.Buffer
	for _, lane := range s.lanes {
		size := max(r.ContentLength, int64(body.Len()))
		if size > limit {
			break
		}
		if size > lane.maxBytes {
			continue
		}
		if err := lane.enter(); err != nil {
			return nil, nil, err
		}
		room := min(lane.maxBytes, limit)
		_, err := body.ReadFrom(io.LimitReader(r.Body, room+1-int64(body.Len())))
		if err == nil && int64(body.Len()) <= room {
			return body.Bytes(), lane, nil
		}
		lane.leave()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, nil, refuse(http.StatusRequestTimeout, "the body did not arrive in time")
		} else if err != nil {
			return nil, nil, badRequest("the body broke off before its end")
		}
	}
	return nil, nil, refuse(http.StatusRequestEntityTooLarge,
		"the body is over %d bytes; split the text, or raise the server's limit", limit)
}
