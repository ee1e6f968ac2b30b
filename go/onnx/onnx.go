// Package onnx runs a bundle's model in ONNX Runtime. It is the only package of this module that needs cgo.
package onnx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	piicrf "github.com/piicrf/piicrf/go"
	ort "github.com/yalue/onnxruntime_go"
)

// Config sets up ONNX Runtime. The zero value is ready to use.
type Config struct {
	// LibraryPath is the ONNX Runtime shared library, 1.24 or newer. The default is $ONNXRUNTIME_SHARED_LIBRARY_PATH,
	// or else libonnxruntime beside the executable. It is ignored if the process has already loaded the runtime.
	LibraryPath string
	// Workers is how many windows run at once, of one long text or of several. The default is the number of CPUs, up to 4.
	Workers int
	// Threads is how many threads share the work of each window. By default it goes by the load: a window that runs
	// alone takes a thread for each worker, up to the CPUs and up to 4, and any other takes one. That needs a second
	// copy of the model in memory, which setting Threads spares. If that copy fails to load, the default slog logger
	// gets a warning. Answers are the same in every case.
	Threads int
}

// Open loads the bundle in dir, checks its hashes, and runs its self-test on this CPU. Close the detector when done.
// The options apply to every call, unless the call gives its own.
func Open(ctx context.Context, dir string, config Config, options ...piicrf.Option) (*piicrf.Detector, error) {
	if config.Workers < 0 || config.Threads < 0 {
		return nil, errors.New("workers and threads must not be negative")
	}
	// The library loads meanwhile, but sees the model only after its hash: loading a graph runs parts of it.
	library := make(chan error, 1)
	go func() { library <- loadRuntime(config.LibraryPath) }()
	file := pin(filepath.Join(dir, "model.onnx"))
	bundle, err := piicrf.LoadBundle(dir)
	if err := cmp.Or(err, <-library); err != nil {
		return nil, err
	}
	model, err := newModel(bundle, file, config, runtime.GOMAXPROCS(0))
	if err != nil {
		return nil, fmt.Errorf("ONNX Runtime %s cannot load %s: %w", ort.GetVersion(), bundle.ModelPath(), err)
	}
	// The second copy waits for a caller. By then a reload has usually closed the previous model, which bounds memory.
	defer model.tested.Store(true)
	return piicrf.NewDetector(ctx, bundle, model, options...)
}
