// Command piicrf-sidecar finds and redacts personal data with a bundle, over HTTP or on standard input.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/piicrf/piicrf/go/internal/service"
)

const usage = `usage: piicrf-sidecar COMMAND --bundle DIR [flags]

  serve    answer HTTP requests
  run      run a coding agent, or any -- COMMAND, behind a gateway of its own
  gateway  mask requests to an OpenAI or Anthropic API at --upstream URL, and restore its answers
  detect   print the entities of FILE or standard input as JSON, with code-point offsets
  redact   print FILE or standard input with placeholders in place of personal data

Flags: piicrf-sidecar COMMAND --help
Version: piicrf-sidecar --version`

// usageError is a mistake in the command line.
type usageError struct{ error }

// exitError ends the process with a status of its own, and with a message if it has an error.
type exitError struct {
	status int
	error
}

func main() {
	err := dispatch(os.Args[1:])
	if exit, ok := err.(exitError); ok {
		if exit.error != nil {
			fmt.Fprintln(os.Stderr, "piicrf-sidecar:", exit.error)
		}
		os.Exit(exit.status)
	}
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return
	}
	fmt.Fprintln(os.Stderr, "piicrf-sidecar:", err)
	if errors.As(err, new(usageError)) {
		os.Exit(2)
	}
	os.Exit(1)
}

func dispatch(args []string) error {
	if len(args) == 0 {
		return usageError{errors.New("a command is required\n" + usage)}
	}
	switch command, args := args[0], args[1:]; command {
	case "serve":
		return serve(args)
	case "run":
		return runCommand(args)
	case "gateway":
		return runGateway(args)
	case "detect":
		return filter(command, args, printEntities)
	case "redact":
		return filter(command, args, printRedaction)
	case "help", "-h", "-help", "--help":
		_, err := fmt.Println(usage)
		return err
	case "version", "-version", "--version":
		_, err := fmt.Println("piicrf-sidecar", service.Version)
		return err
	default:
		return usageError{fmt.Errorf("unknown command %q\n%s", command, usage)}
	}
}
