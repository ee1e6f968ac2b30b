package onnx

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void pin_threshold(void) { mallopt(M_MMAP_THRESHOLD, 128 * 1024); }
static void trim(void) { malloc_trim(0); }
#else
static void pin_threshold(void) {}
static void trim(void) {}
#endif
*/
import "C"

// glibc keeps freed memory for the thread that allocated it, and each reload may run on another thread.
// Without these two calls, every reload could leave part of a model behind.

// mapLargeBlocks holds glibc to its initial rule that a large block gets its own mapping, which ends when it is freed.
// By default the first such free raises the size that counts as large, to more than a weight matrix.
func mapLargeBlocks() { C.pin_threshold() }

// releaseFreedMemory returns freed small blocks to the system.
func releaseFreedMemory() { C.trim() }
