//go:build unix

package main

/*
#include <fcntl.h>
int was_closed[2];
// Go's runtime opens /dev/null in place of a closed standard stream, so look before it starts.
__attribute__((constructor)) static void note_closed_streams(void) {
	for (int stream = 0; stream < 2; stream++) was_closed[stream] = fcntl(stream, F_GETFD) < 0;
}
*/
import "C"

func init() { stdinClosed, stdoutClosed = C.was_closed[0] != 0, C.was_closed[1] != 0 }
