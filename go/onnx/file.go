package onnx

import (
	"errors"
	"os"
)

var errChanged = errors.New("the file changed while it was loading; try again")

// modelFile is model.onnx as it was before its hash was checked.
// The runtime reads the file itself, to spare a copy in memory, so it must still be that file.
type modelFile struct {
	path   string
	hashed os.FileInfo // nil if it was missing
}

func pin(path string) modelFile {
	hashed, _ := os.Stat(path) // if it is missing, LoadBundle says so
	return modelFile{path, hashed}
}

func (f modelFile) changed() bool {
	now, _ := os.Stat(f.path)
	return !os.SameFile(f.hashed, now) || !now.ModTime().Equal(f.hashed.ModTime())
}

func (f modelFile) load(tags, threads int, spin bool) (*session, error) {
	if f.changed() {
		return nil, errChanged
	}
	loaded, err := newSession(f.path, tags, threads, spin)
	if err == nil && f.changed() {
		return nil, errors.Join(errChanged, loaded.close())
	}
	return loaded, err
}
