package onnx

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void trim(void) { malloc_trim(0); }
#else
static void trim(void) {}
#endif
*/
import "C"

// releaseFreedMemory returns freed small blocks to the system. glibc would keep them for the thread that allocated
// them, and each reload may run on another thread.
func releaseFreedMemory() { C.trim() }
