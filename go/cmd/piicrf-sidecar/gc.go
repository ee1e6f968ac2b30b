package main

import (
	"os"
	"runtime/debug"
)

// tuneCollector lets garbage grow to about 6 MB plus a tenth of what is in use, unless the user has tuned it.
// Go's default lets the heap double, which for one long text is more than the model takes. A tenth alone would
// have the vocabulary scanned every few short requests.
//
// The caller keeps the ballast alive. It counts towards the heap, and takes no memory since it is never touched.
func tuneCollector() (ballast []byte) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	ballast = make([]byte, 64<<20) // before any collection, since reused pages would be zeroed
	debug.SetGCPercent(10)
	return ballast
}
