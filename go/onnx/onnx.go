// Package onnx runs a bundle's model in ONNX Runtime. It is the only package of this module that needs cgo.
package onnx

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	piicrf "github.com/piicrf/piicrf/go"
	ort "github.com/yalue/onnxruntime_go"
)

// Config sets up ONNX Runtime. The zero value is ready to use.
type Config struct {
	// LibraryPath is the ONNX Runtime shared library, 1.24 or newer. The default is $ONNXRUNTIME_SHARED_LIBRARY_PATH,
	// or else libonnxruntime beside the executable. It is ignored if the process has already loaded the runtime.
	LibraryPath string
	// Workers is how many windows run at once. The default is the number of CPUs, up to 4.
	Workers int
	// Threads is how many threads share the work of one window. The default is 1.
	Threads int
}

// maxDefaultWorkers bounds memory by default: each running window holds its own activations.
const maxDefaultWorkers = 4

var errRun = errors.New("ONNX Runtime failed on a window; check the free memory, or run `piicrf quantize` again")

// Open loads the bundle in dir, checks its hashes, and runs its self-test on this CPU. Close the detector when done.
func Open(ctx context.Context, dir string, config Config) (*piicrf.Detector, error) {
	if config.Workers < 0 || config.Threads < 0 {
		return nil, errors.New("workers and threads must not be negative")
	}
	if config.Workers == 0 {
		config.Workers = min(runtime.GOMAXPROCS(0), maxDefaultWorkers)
	}
	hashed, _ := os.Stat(filepath.Join(dir, "model.onnx")) // if it is missing, LoadBundle says so
	bundle, err := piicrf.LoadBundle(dir)
	if err != nil {
		return nil, err
	}
	if err := loadRuntime(config.LibraryPath); err != nil {
		return nil, err
	}
	session, err := newSession(bundle.ModelPath(), max(config.Threads, 1))
	if err != nil {
		return nil, fmt.Errorf("ONNX Runtime %s cannot load %s: %w", ort.GetVersion(), bundle.ModelPath(), err)
	}
	releaseFreedMemory()
	// The runtime reads the file itself, to spare a copy in memory; it must still be the file that was hashed.
	if loaded, _ := os.Stat(bundle.ModelPath()); !os.SameFile(hashed, loaded) || !loaded.ModTime().Equal(hashed.ModTime()) {
		return nil, errors.Join(fmt.Errorf("%s changed while it was loading; try again", dir), session.Destroy())
	}
	return piicrf.NewDetector(ctx, bundle, &model{session, len(bundle.Tags()), make(chan struct{}, config.Workers)})
}

func newSession(path string, threads int) (*ort.DynamicAdvancedSession, error) {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer options.Destroy()
	err = errors.Join(
		options.SetIntraOpNumThreads(threads),
		// Memory patterns are kept for each input length, and so would grow with the traffic.
		options.SetMemPattern(false),
		// Idle threads that spin take CPU from the proxy next door.
		options.AddSessionConfigEntry("session.intra_op.allow_spinning", "0"),
	)
	if err != nil {
		return nil, err
	}
	return ort.NewDynamicAdvancedSession(path, []string{"input_ids", "attention_mask"}, []string{"pii_logits"}, options)
}

type model struct {
	session *ort.DynamicAdvancedSession
	tags    int
	// A worker is held for one window and waiters are served in order, so a long text takes turns with short ones.
	workers chan struct{}
}

func (m *model) Emissions(ctx context.Context, ids []int64) ([]float32, error) {
	select {
	case m.workers <- struct{}{}:
		defer func() { <-m.workers }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	shape := ort.NewShape(1, int64(len(ids)))
	input, err := ort.NewTensor(shape, ids)
	if err != nil {
		return nil, err
	}
	defer input.Destroy()
	mask, err := ort.NewTensor(shape, slices.Repeat([]int64{1}, len(ids)))
	if err != nil {
		return nil, err
	}
	defer mask.Destroy()
	emissions := make([]float32, len(ids)*m.tags)
	output, err := ort.NewTensor(append(shape.Clone(), int64(m.tags)), emissions)
	if err != nil {
		return nil, err
	}
	defer output.Destroy()
	if err := m.run(ctx, []ort.Value{input, mask}, []ort.Value{output}); err != nil {
		return nil, err
	}
	return emissions, nil
}

// run returns only when the runtime has, even if ctx ends first, so the caller may then free the tensors.
func (m *model) run(ctx context.Context, inputs, outputs []ort.Value) error {
	options, err := ort.NewRunOptions()
	if err != nil {
		return err
	}
	defer options.Destroy()
	terminated := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(terminated)
		_ = options.Terminate() // if this fails, the run merely goes on to the end of its window
	})
	err = m.session.RunWithOptions(inputs, outputs, options)
	if !stop() {
		<-terminated
		return ctx.Err()
	}
	if err != nil { // its message may hold token ids, which are the caller's text
		return errRun
	}
	return nil
}

func (m *model) Close() error {
	defer releaseFreedMemory()
	return m.session.Destroy()
}
