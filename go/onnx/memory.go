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

// releaseFreedMemory returns freed C memory to the system. glibc keeps it for the thread that allocated it,
// and each reload may run on another thread, so without this every one could leave a model's size behind.
func releaseFreedMemory() { C.trim() }
