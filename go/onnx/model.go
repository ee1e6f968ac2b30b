package onnx

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	piicrf "github.com/piicrf/piicrf/go"
)

const (
	// maxDefaultWorkers bounds memory by default: each running window holds its own activations.
	maxDefaultWorkers = 4
	// maxLoneThreads bounds the cores that spin for one window, whose operators are too small to feed many.
	maxLoneThreads = 4
)

// model shares the CPUs between windows.
//
// Threads that share a window answer sooner, but one window for each core gets more done. The runtime fixes the
// threads for a whole session, so there is a session for each case.
type model struct {
	usual *session
	lone  *session // for a window with no other in sight; may be nil
	// A worker is held for one window and waiters are served in order, so a long text takes turns with short ones.
	// A lone window holds only one, so that a newcomer starts at once.
	workers chan struct{}
	windows atomic.Int32 // running or waiting
}

func newModel(bundle *piicrf.Bundle, config Config, cpus int) (*model, error) {
	workers, threads := cmp.Or(config.Workers, min(cpus, maxDefaultWorkers)), max(config.Threads, 1)
	m, tags := &model{workers: make(chan struct{}, workers)}, len(bundle.Tags())
	var err error
	if m.usual, err = newSession(bundle.ModelPath(), tags, threads, workers*threads <= cpus); err != nil {
		return nil, err
	}
	// One after the other, since loading takes more memory than the loaded model does.
	if loneThreads := min(workers, cpus, maxLoneThreads); config.Threads == 0 && loneThreads > 1 {
		if m.lone, err = newSession(bundle.ModelPath(), tags, loneThreads, true); err != nil {
			return nil, errors.Join(err, m.Close())
		}
	}
	return m, nil
}

func (m *model) Emissions(ctx context.Context, ids []int64) ([]float32, error) {
	m.windows.Add(1)
	defer m.windows.Add(-1)
	select {
	case m.workers <- struct{}{}:
		defer func() { <-m.workers }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return m.session().emissions(ctx, ids)
}

func (m *model) session() *session {
	if m.lone != nil && m.windows.Load() == 1 {
		return m.lone
	}
	return m.usual
}

func (m *model) Close() error { return errors.Join(m.usual.close(), m.lone.close()) }
