//go:build unix

package main

// #include <unistd.h>
import "C"

import (
	"os"
	"syscall"
)

func init() {
	passedSignals = append(passedSignals, syscall.SIGUSR1, syscall.SIGUSR2)
	inForeground = func() bool {
		terminal, err := os.Open("/dev/tty")
		if err != nil {
			return false
		}
		defer terminal.Close()
		return C.tcgetpgrp(C.int(terminal.Fd())) == C.getpgrp()
	}
}
