package onnx

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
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
	bundle      *piicrf.Bundle
	usual       *session
	lone        atomic.Pointer[session] // for a window with no other in sight
	loneThreads int                     // 0 for no such session
	tested      atomic.Bool             // the self-test is over, and so windows are a caller's
	loadLone    sync.Once
	loadingLone sync.WaitGroup
	// A worker is held for one window and waiters are served in order, so a long text takes turns with short ones.
	// A lone window holds only one, so that a newcomer starts at once.
	workers chan struct{}
	windows atomic.Int32 // running or waiting
}

func newModel(bundle *piicrf.Bundle, file modelFile, config Config, cpus int) (*model, error) {
	workers, threads := cmp.Or(config.Workers, min(cpus, maxDefaultWorkers)), max(config.Threads, 1)
	usual, err := file.load(len(bundle.Tags()), threads, workers*threads <= cpus)
	if err != nil {
		return nil, err
	}
	m := &model{bundle: bundle, usual: usual, workers: make(chan struct{}, workers)}
	if loneThreads := min(workers, cpus, maxLoneThreads); config.Threads == 0 && loneThreads > 1 {
		m.loneThreads = loneThreads
	}
	return m, nil
}

// Workers lets the detector run that many of a text's windows at once.
func (m *model) Workers() int { return cap(m.workers) }

func (m *model) Emissions(ctx context.Context, ids []int64) ([]float32, error) {
	m.windows.Add(1)
	defer func() {
		// Goroutines that hand a worker straight to one another keep their CPU, while newly arrived requests wait in
		// the scheduler's global queue. Yielding takes a turn there too, which evens out the waits.
		if m.windows.Add(-1) > 0 {
			runtime.Gosched()
		}
	}()
	select {
	case m.workers <- struct{}{}:
		defer func() { <-m.workers }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return m.session().emissions(ctx, ids)
}

func (m *model) session() *session {
	if m.loneThreads == 0 || m.windows.Load() > 1 || !m.tested.Load() {
		return m.usual
	}
	if lone := m.lone.Load(); lone != nil {
		return lone
	}
	m.loadLone.Do(func() {
		m.loadingLone.Add(1)
		go func() { // so that no request waits
			defer m.loadingLone.Done()
			if err := m.loadSecondCopy(); err != nil {
				slog.Warn("piicrf: the second copy of the model did not load, so each window keeps to one thread", "error", err)
			}
		}()
	})
	return m.usual
}

func (m *model) loadSecondCopy() error {
	file := pin(m.bundle.ModelPath())
	if err := m.bundle.CheckModel(); err != nil {
		return err
	}
	lone, err := file.load(m.usual.tags, m.loneThreads, true)
	m.lone.Store(lone)
	return err
}

func (m *model) Close() error {
	m.loadingLone.Wait()
	return errors.Join(m.usual.close(), m.lone.Load().close())
}
