package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	ort "github.com/yalue/onnxruntime_go"
)

const libraryVariable = "ONNXRUNTIME_SHARED_LIBRARY_PATH"

var loading sync.Mutex

// loadRuntime loads the library once. It stays for the life of the process, whose other parts may use it too.
func loadRuntime(path string) error {
	loading.Lock()
	defer loading.Unlock()
	if ort.IsInitialized() {
		return nil
	}
	// The runtime reads this as it loads; switching telemetry off afterwards is too late.
	if err := os.Setenv("ORT_DISABLE_TELEMETRY", "1"); err != nil {
		return err
	}
	ort.SetSharedLibraryPath(cmp.Or(path, os.Getenv(libraryVariable), besideExecutable()))
	// The runtime's own log would only repeat the errors that it returns, and report each cancelled run as one.
	if err := ort.InitializeEnvironment(ort.WithLogLevelFatal()); err != nil {
		return fmt.Errorf("cannot load ONNX Runtime: %w; put %s (1.24 or newer) beside the executable, "+
			"as `make sidecar` does, or set %s", err, libraryName(), libraryVariable)
	}
	return errors.Join(ort.DisableTelemetry(), shareArena())
}

// shareArena sets up one pool for the activations of all our sessions. Each would otherwise keep its own at its peak.
func shareArena() error {
	cpu, err := ort.GetMemoryInfo()
	if err != nil {
		return err
	}
	config, err := ort.NewArenaCfgV2(nil) // the defaults
	if err != nil {
		return err
	}
	defer config.Destroy()
	return ort.CreateAndRegisterAllocator(cpu, config)
}

func libraryName() string {
	switch runtime.GOOS {
	case "darwin":
		return "libonnxruntime.dylib"
	case "windows":
		return "onnxruntime.dll"
	}
	return "libonnxruntime.so"
}

// besideExecutable falls back on the bare name, which the system's loader then looks for.
func besideExecutable() string {
	executable, err := os.Executable()
	if err == nil {
		executable, err = filepath.EvalSymlinks(executable)
	}
	if err != nil {
		return libraryName()
	}
	return filepath.Join(filepath.Dir(executable), libraryName())
}
