// Package parallel runs two stages of one call side by side.
package parallel

// Both runs two stages, side by side if they are long enough to repay waking another core. While the model is not
// running, that core would be idle. A panic in either reaches the caller, once both have ended.
func Both(long bool, first, second func()) {
	if !long {
		first()
		second()
		return
	}
	ended := make(chan any)
	go func() {
		defer func() { ended <- recover() }()
		second()
	}()
	defer func() {
		if cause := <-ended; cause != nil {
			panic(cause)
		}
	}()
	first()
}
