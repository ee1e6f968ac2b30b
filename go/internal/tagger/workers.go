package tagger

import (
	"cmp"
	"sync"
)

// share is how many workers each text may have at present. It rounds up, so that no worker is left idle.
func (t *Tagger) share() int { return 1 + (t.workers-1)/max(int(t.texts.Load()), 1) }

// textWorkers keeps one text to its share of the workers, which it looks at again before each task. So a text that is
// alone takes them all, and gives one up as soon as another text arrives.
type textWorkers struct {
	share func() int
	mu    sync.Mutex
	extra int // goroutines at work, beyond the one that any text has
}

// each runs the tasks 0 to count-1, or until one fails, and returns when none is running. A task may call each too.
func (w *textWorkers) each(count int, task func(int) error) (failure error) {
	var started sync.WaitGroup
	var work func()
	next, working := 0, 1
	work = func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		for next < count && failure == nil && (working == 1 || w.extra < w.share()) {
			at := next
			if next++; next < count && w.extra+1 < w.share() {
				w.extra, working = w.extra+1, working+1
				started.Add(1)
				go func() {
					defer started.Done()
					work()
				}()
			}
			err := w.unlocked(task, at)
			failure = cmp.Or(failure, err)
		}
		if working--; working > 0 { // the last one's place goes back to the caller
			w.extra--
		}
	}
	work()
	started.Wait()
	return failure
}

func (w *textWorkers) unlocked(task func(int) error, at int) error {
	w.mu.Unlock()
	defer w.mu.Lock()
	return task(at)
}
