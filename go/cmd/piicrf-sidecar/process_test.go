//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/piicrf/piicrf/go/internal/testbed"
)

const tinyBundle = "../../testdata/bundle"

// TestMain lets the test binary stand in for the sidecar, so that -race watches the child process too.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_SIDECAR") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// command prepares a sidecar that has none of the caller's PIICRF_ variables, and cannot outlive the test.
func command(t *testing.T, environment []string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	child := exec.CommandContext(ctx, os.Args[0], args...)
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PIICRF_") })
	child.Env = slices.Concat(inherited, environment, []string{"RUN_AS_SIDECAR=1"})
	return child
}

type sidecar struct {
	*exec.Cmd
	t   *testing.T
	url string
	log *bufio.Scanner
}

type logLine struct{ Msg, Address, Error string }

// start serves a bundle on a free loopback port.
func start(t *testing.T, bundle string, environment ...string) *sidecar {
	t.Helper()
	return startCommand(t, "serve", bundle, environment...)
}

func startCommand(t *testing.T, name, bundle string, environment ...string) *sidecar {
	t.Helper()
	testbed.RequireRuntime(t)
	s := &sidecar{Cmd: command(t, environment, name, "--bundle", bundle, "--listen", "127.0.0.1:0"), t: t}
	// A file, since a pipe that is full would stop the sidecar.
	log, err := os.CreateTemp(t.TempDir(), "log")
	if err != nil {
		t.Fatal(err)
	}
	s.Stderr, s.log = log, bufio.NewScanner(&follower{file: log})
	if err := s.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _, _ = s.Process.Kill(), s.Wait(), log.Close() // the first two fail if the test has stopped it
	})
	s.url = "http://" + s.await("serving").Address
	return s
}

// follower reads a file as it grows, and gives up after a minute without news.
type follower struct {
	file   *os.File
	offset int64
}

func (f *follower) Read(buffer []byte) (int, error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if count, _ := f.file.ReadAt(buffer, f.offset); count > 0 {
			f.offset += int64(count)
			return count, nil
		}
	}
	return 0, io.EOF
}

// await reads the log up to the next message that starts with prefix. Any line but JSON, such as a race report, fails.
func (s *sidecar) await(prefix string) (line logLine) {
	s.t.Helper()
	for s.log.Scan() {
		if err := json.Unmarshal(s.log.Bytes(), &line); err != nil {
			s.t.Fatalf("the log has %q", s.log.Text())
		}
		if strings.HasPrefix(line.Msg, prefix) {
			return line
		}
	}
	s.t.Fatalf("the log never says %q", prefix)
	return line
}

func (s *sidecar) signal(signal os.Signal) {
	s.t.Helper()
	if err := s.Process.Signal(signal); err != nil {
		s.t.Fatal(err)
	}
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// call returns the status and the body of the answer, or the error, as one string.
func (s *sidecar) call(method, path string, body io.Reader, token string) string {
	request, err := http.NewRequest(method, s.url+path, body)
	if err != nil {
		return err.Error()
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d %s", response.StatusCode, answer)
}

func (s *sidecar) detect(text string) string {
	return s.call("POST", "/v1/detect", strings.NewReader(fmt.Sprintf(`{"text": %q}`, text)), "")
}

func wantPart(t *testing.T, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("got %.300q, want %q in it", got, part)
	}
}
