//go:build unix

package main

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/piicrf/piicrf/go/internal/testbed"
)

// running is a shell behind run, which has printed the gateway's base URL and waits for a line.
type running struct {
	*exec.Cmd
	stdin               io.Writer
	stderr              bytes.Buffer
	gateway, tracingOff string
}

func startRun(t *testing.T, home, upstream, then string) *running {
	t.Helper()
	testbed.RequireRuntime(t)
	r := &running{Cmd: command(t, []string{"HOME=" + home, "XDG_CONFIG_HOME="}, "run", "--bundle", tinyBundle, "--upstream", upstream,
		"--", "sh", "-c", `trap 'exit 9' INT; echo "$OPENAI_BASE_URL $OPENAI_AGENTS_DISABLE_TRACING"; read line; `+then)}
	r.Stderr = &r.stderr
	r.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the terminal of whoever runs the tests
	r.stdin, _ = r.StdinPipe()
	stdout, _ := r.StdoutPipe()
	if err := r.Start(); err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(r.Wait(), r.stderr.String())
	}
	r.gateway, r.tracingOff, _ = strings.Cut(strings.TrimSpace(line), " ")
	return r
}

func (r *running) wantEnd(t *testing.T, status int, message string) {
	t.Helper()
	if r.Wait(); r.ProcessState.ExitCode() != status {
		t.Errorf("got status %d, want %d", r.ProcessState.ExitCode(), status)
	}
	wantPart(t, r.stderr.String(), message)
}

func TestRunMasksWithTheUsersKeyAndPassesOnTheStatus(t *testing.T) {
	sent := make(chan string, 1)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent <- string(body)
	}))
	defer provider.Close()
	home := t.TempDir()
	var placeholders []string
	for _, credentials := range []string{"first", "renewed"} {
		r := startRun(t, home, provider.URL, `exit "$line"`)
		agent := sidecar{url: r.gateway}
		wantPart(t, agent.call("POST", "/responses", strings.NewReader(`{"input":"odile@example.org"}`), credentials), "200")
		body := <-sent
		wantPart(t, body, "They are not dummies")
		placeholders = append(placeholders, regexp.MustCompile(`\[EMAIL_[0-9a-f]{8}\]`).FindString(body))
		io.WriteString(r.stdin, "7\n")
		r.wantEnd(t, 7, "1 request, 0 failed; 1 value masked")
		wantPart(t, r.stderr.String(), "see what is masked at http://127.0.0.1:")
		wantPart(t, r.tracingOff, "1")
	}
	if placeholders[0] == "" || placeholders[0] != placeholders[1] {
		t.Errorf("a resumed conversation has %q", placeholders)
	}
	folder := map[bool]string{false: "/.config", true: "/Library/Application Support"}[runtime.GOOS == "darwin"]
	if key, err := os.Stat(home + folder + "/piicrf/key"); err != nil || key.Mode().Perm() != 0o600 {
		t.Errorf("the key: %v, %v", key, err)
	}
}

func TestRunPassesOnSignalsAndSaysIfNoRequestCame(t *testing.T) {
	provider := httptest.NewServer(http.NotFoundHandler())
	defer provider.Close()
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 9, syscall.SIGTERM: 128 + 15} {
		r := startRun(t, t.TempDir(), provider.URL, "")
		if err := r.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		r.wantEnd(t, status, "NO REQUEST CAME")
	}
}
