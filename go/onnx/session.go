package onnx

import (
	"context"
	"errors"
	"slices"

	ort "github.com/yalue/onnxruntime_go"
)

var errRun = errors.New("ONNX Runtime failed on a window; check the free memory, or run `piicrf quantize` again")

// session is one copy of the model in the runtime, with a fixed number of threads for each window.
type session struct {
	*ort.DynamicAdvancedSession
	tags int
}

// newSession's threads sleep between windows. With spin they stay awake during one, which spares a wake-up for
// each operator, but wastes CPU unless each has a core to itself.
func newSession(path string, tags, threads int, spin bool) (*session, error) {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer options.Destroy()
	spinning := "0"
	if spin {
		spinning = "1"
	}
	err = errors.Join(
		options.SetIntraOpNumThreads(threads),
		// Memory patterns are kept for each input length, and so would grow with the traffic.
		options.SetMemPattern(false),
		options.AddSessionConfigEntry("session.use_env_allocators", "1"),
		// Weights stay out of the shared arena, which never shrinks.
		options.AddSessionConfigEntry("session.use_device_allocator_for_initializers", "1"),
		options.AddSessionConfigEntry("session.intra_op.allow_spinning", spinning),
		options.AddSessionConfigEntry("session.force_spinning_stop", spinning),
	)
	if spin {
		// Enough to bridge most gaps between operators, and little to lose if another program wants the core.
		// A runtime too old for this setting ignores it.
		err = errors.Join(err, options.AddSessionConfigEntry("session.intra_op.spin_duration_us", "100"))
	}
	if err != nil {
		return nil, err
	}
	defer releaseFreedMemory()
	loaded, err := ort.NewDynamicAdvancedSession(path, []string{"input_ids", "attention_mask"}, []string{"pii_logits"}, options)
	if err != nil {
		return nil, err
	}
	return &session{loaded, tags}, nil
}

func (s *session) emissions(ctx context.Context, ids []int64) ([]float32, error) {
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
	emissions := make([]float32, len(ids)*s.tags)
	output, err := ort.NewTensor(append(shape.Clone(), int64(s.tags)), emissions)
	if err != nil {
		return nil, err
	}
	defer output.Destroy()
	if err := s.run(ctx, []ort.Value{input, mask}, []ort.Value{output}); err != nil {
		return nil, err
	}
	return emissions, nil
}

// run returns only when the runtime has, even if ctx ends first, so the caller may then free the tensors.
func (s *session) run(ctx context.Context, inputs, outputs []ort.Value) error {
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
	err = s.RunWithOptions(inputs, outputs, options)
	if !stop() {
		<-terminated
		return ctx.Err()
	}
	if err != nil { // its message may hold token ids, which are the caller's text
		return errRun
	}
	return nil
}

// close does nothing to a nil session.
func (s *session) close() error {
	if s == nil {
		return nil
	}
	defer releaseFreedMemory()
	return s.Destroy()
}
