package parallel

import "testing"

func TestAPanicInAStageOnAnotherCoreReachesTheCaller(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "broken" {
			t.Errorf("got %v", cause)
		}
	}()
	Both(true, func() {}, func() { panic("broken") })
}
