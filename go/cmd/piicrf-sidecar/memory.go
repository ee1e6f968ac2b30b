package main

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void pin_threshold(void) { mallopt(M_MMAP_THRESHOLD, 128 * 1024); }
#else
static void pin_threshold(void) {}
#endif
*/
import "C"

import (
	"os"
	"runtime/debug"
)

// limitMemory sets the policies that belong to a whole process, and so not to a library.
func limitMemory() {
	// A large block gets its own mapping, which ends when it is freed. By default glibc then raises the size that
	// counts as large to more than a weight matrix, and every reload could leave part of a model behind.
	C.pin_threshold()
	// Go's default lets the heap double, which for one long text is more than the model takes.
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(25)
	}
}
