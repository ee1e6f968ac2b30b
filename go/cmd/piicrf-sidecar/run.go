package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/piicrf/piicrf/go/gateway"
	"github.com/piicrf/piicrf/go/internal/activity"
	"github.com/piicrf/piicrf/go/internal/agents"
	"github.com/piicrf/piicrf/go/internal/service"
	"github.com/piicrf/piicrf/go/policy"
)

// runMaxBodyBytes has room for the images in an agent's history, which arrive even though they are left out.
const runMaxBodyBytes = 64 << 20

// runCommand runs another program behind a gateway of its own.
func runCommand(args []string) error {
	line := newServiceLine("run", service.Config{Policy: policy.Personal, MaxBodyBytes: runMaxBodyBytes})
	flags := addGatewayFlags(line.commandLine, true)
	command, err := line.parseBeforeCommand(args)
	if err != nil {
		return err
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		return exitError{127, fmt.Errorf("%w; give a command that is installed", err)}
	}
	if !flags.hasUpstream() {
		flags.config.Upstreams = usualUpstreams()
	}
	if err := flags.useUsersFiles(); err != nil {
		return fmt.Errorf("cannot keep the key for placeholders: %w; set XDG_CONFIG_HOME or HOME to a folder that you may write", err)
	}

	// The terminal is the command's, so what the gateway has to say waits until the end.
	report, log := newReport(), &activity.Log{}
	flags.config.SingleUser = true
	flags.config.Observe = func(exchange gateway.Exchange) {
		if report.observe(exchange); flags.view {
			log.Observe(exchange)
		}
	}
	handler, err := flags.start(context.Background(), line.serviceConfig(report.logger()))
	if err != nil {
		return err
	}
	origin, err := serveOnLoopback(report.counting(handler))
	if err != nil {
		return err
	}
	launch, err := agents.Prepare(command, agents.Gateway{URL: origin, Providers: slices.Collect(maps.Keys(flags.config.Upstreams))}, os.Getenv)
	if err != nil {
		return usageError{err}
	}
	if flags.view {
		address, err := serveView(log)
		if err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, "piicrf: see what is masked at", address)
	}
	status, err := wait(launch)
	if err != nil {
		return exitError{126, err}
	}
	report.print(os.Stderr, command[0])
	return exitError{status: status}
}

// usualUpstreams are where the command would have sent its requests.
func usualUpstreams() map[string]string {
	openAI := cmp.Or(os.Getenv("OPENAI_BASE_URL"), os.Getenv("OPENAI_API_BASE"))
	return map[string]string{
		gateway.Anthropic: cmp.Or(os.Getenv("ANTHROPIC_BASE_URL"), "https://api.anthropic.com"),
		gateway.OpenAI:    cmp.Or(openAI, "https://api.openai.com"),
		gateway.ChatGPT:   "https://chatgpt.com/backend-api/codex",
	}
}

// useUsersFiles lets a resumed conversation go on, with the same placeholders for the same values.
func (f *gatewayFlags) useUsersFiles() error {
	settings, err := os.UserConfigDir()
	if err != nil {
		return err
	}
	folder := filepath.Join(settings, "piicrf")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	f.config.FingerprintFile = filepath.Join(folder, "fingerprints")
	if f.keyFile != "" {
		return nil
	}
	f.keyFile = filepath.Join(folder, "key")
	if _, err := os.Stat(f.keyFile); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return createKey(f.keyFile)
}

func createKey(path string) error {
	key, err := randomHex(32)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "key-*") // for its owner alone
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(key + "\n")
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link leaves alone the key of another first run that was quicker.
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// inForeground says whether the terminal sends the signals of its keys to this process, and so to its child too.
var inForeground = func() bool { return false }

// passedSignals are those that reach the command when they are sent to this process.
var passedSignals = []os.Signal{os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP}

// wait runs the command on this process's terminal, and returns its exit status as a shell would give it.
func wait(launch *agents.Launch) (status int, err error) {
	child := exec.Command(launch.Args[0], launch.Args[1:]...)
	child.Stdin, child.Stdout, child.Stderr, child.Env = os.Stdin, os.Stdout, os.Stderr, os.Environ()
	for name, value := range launch.Variables {
		child.Env = append(child.Env, name+"="+value) // of two with one name, the later counts
	}
	signals := make(chan os.Signal, 16)
	for _, passed := range passedSignals {
		if !signal.Ignored(passed) { // as under nohup, where the command is to ignore it too
			signal.Notify(signals, passed)
		}
	}
	if err := child.Start(); err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			// An agent that got Ctrl-C twice would quit.
			if fromKey := received == os.Interrupt || received == syscall.SIGQUIT; !fromKey || !inForeground() {
				_ = child.Process.Signal(received) // it may have just ended
			}
		}
	}()
	if err := child.Wait(); child.ProcessState == nil {
		return 0, err
	}
	if ended, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && ended.Signaled() {
		return 128 + int(ended.Signal()), nil
	}
	return child.ProcessState.ExitCode(), nil
}
