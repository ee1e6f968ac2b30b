package main

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/piicrf/piicrf/go/gateway"
)

// maxProblems is how many different problems a report lists.
const maxProblems = 5

// report is what the command run prints at its end. It holds no value.
type report struct {
	mu                             sync.Mutex
	open                           int // requests that have not ended
	requests, failed, withoutFiles int
	masked, restored               map[string]bool // by placeholder
	problems                       []string
}

func newReport() *report { return &report{masked: map[string]bool{}, restored: map[string]bool{}} }

// counting lets print wait for requests that end just after the command has.
func (r *report) counting(handler http.Handler) http.Handler {
	add := func(count int) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.open += count
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		add(1)
		defer add(-1)
		handler.ServeHTTP(w, request)
	})
}

func (r *report) observe(exchange gateway.Exchange) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests++
	if exchange.Failure != "" {
		r.failed++
		r.addProblem(exchange.Failure)
	}
	if exchange.Masked == nil {
		return
	}
	r.withoutFiles += min(exchange.Masked.FilesLeftOut, 1)
	for _, finding := range exchange.Masked.Findings {
		r.masked[strings.Clone(finding.Name)] = true
	}
	for _, restored := range exchange.Masked.Restored {
		r.restored[restored.Name] = true
	}
}

func (r *report) addProblem(problem string) {
	if len(r.problems) < maxProblems && !slices.Contains(r.problems, problem) {
		r.problems = append(r.problems, problem)
	}
}

// logger keeps the gateway's errors as problems.
func (r *report) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(r, &slog.HandlerOptions{
		Level: slog.LevelError,
		ReplaceAttr: func(_ []string, attribute slog.Attr) slog.Attr {
			if attribute.Key != slog.MessageKey && attribute.Key != "error" {
				return slog.Attr{}
			}
			return attribute
		},
	}))
}

// Write takes one line of the log.
func (r *report) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.addProblem("log: " + strings.TrimSpace(string(line)))
	return len(line), nil
}

func (r *report) print(to io.Writer, command string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for deadline := time.Now().Add(time.Second); r.open > 0 && time.Now().Before(deadline); {
		r.mu.Unlock()
		time.Sleep(5 * time.Millisecond)
		r.mu.Lock()
	}
	if r.requests == 0 {
		fmt.Fprintf(to, "piicrf: WARNING: NO REQUEST CAME THROUGH THE GATEWAY. If %s spoke to a model, nothing was masked; "+
			"make it use OPENAI_BASE_URL or ANTHROPIC_BASE_URL.\n", command)
		return
	}
	fmt.Fprintf(to, "piicrf: %s, %d failed; %s masked, %d restored\n",
		counted(r.requests, "request"), r.failed, counted(len(r.masked), "value"), len(r.restored))
	if r.withoutFiles > 0 {
		fmt.Fprintf(to, "piicrf: images or files were left out of %s; --pass-files sends them unread\n", counted(r.withoutFiles, "request"))
	}
	for _, problem := range r.problems {
		fmt.Fprintln(to, "piicrf:", problem)
	}
}

func counted(count int, thing string) string {
	if count == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", count, thing)
}
