package piicrf

// Origin says what a detector's answers come from, for logs and metrics.
type Origin struct {
	// Bundle is the folder as it was given to LoadBundle.
	Bundle string
	// ModelSHA256 is the hash that model.onnx had when it was loaded, in hexadecimal.
	ModelSHA256 string
	// Policy is a built-in policy's name, or the path of a policy file.
	Policy string
}

// Origin returns the bundle and the policy that a call with these options uses.
func (d *Detector) Origin(options ...Option) (Origin, error) {
	selection, err := d.newSelection(options)
	if err != nil {
		return Origin{}, err
	}
	return Origin{d.bundle.dir, d.bundle.manifest.Files[modelFile], selection.policy.Name()}, nil
}
