package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/onnx"
)

// commandLine holds the flags that every command has.
type commandLine struct {
	*flag.FlagSet
	bundle         string
	policy         string
	runtime        onnx.Config
	options        []piicrf.Option
	types, allowed []string
}

func newCommandLine(command, defaultPolicy string) *commandLine {
	c := &commandLine{FlagSet: flag.NewFlagSet(command, flag.ContinueOnError)}
	c.SetOutput(io.Discard)
	c.StringVar(&c.bundle, "bundle", "", "the bundle's `folder` (required)")
	c.StringVar(&c.policy, "policy", defaultPolicy, "what counts as personal data: broad, personal, or a policy `file`")
	c.IntVar(&c.runtime.Threads, "threads", 0, "threads that share each window (default: up to 4 if it runs alone, or else 1)")
	c.Func("operating-point", "`name`: balanced (the default), or strict for the fewest leaks", func(name string) error {
		c.options = append(c.options, piicrf.WithOperatingPoint(name))
		return nil
	})
	c.Func("threshold", "drop spans of a confidence below this `number`", func(value string) error {
		threshold, err := strconv.ParseFloat(value, 64)
		c.options = append(c.options, piicrf.WithThreshold(threshold))
		return errors.Unwrap(err)
	})
	c.Func("types", "report only the types in this comma-separated `list`; may be repeated", func(list string) error {
		c.types = append(c.types, strings.Split(strings.ReplaceAll(list, " ", ""), ",")...)
		return nil
	})
	c.Func("allow", "never report this exact `value`; may be repeated", func(value string) error {
		c.allowed = append(c.allowed, value)
		return nil
	})
	c.Func("allow-file", "never report the values in this `file`, one a line", func(path string) error {
		content, err := os.ReadFile(path)
		lines := strings.FieldsFunc(strings.TrimPrefix(string(content), "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' })
		c.allowed = append(c.allowed, lines...)
		return err
	})
	c.BoolFunc("no-repeats", "do not report a found value at its other occurrences", func(value string) error {
		off, err := strconv.ParseBool(value)
		c.options = append(c.options, piicrf.WithRepeats(!off))
		return errors.Unwrap(err)
	})
	return c
}

// parse reads the flags, takes those not given from the environment, and returns the other arguments.
func (c *commandLine) parse(args []string, maxOthers int) (others []string, err error) {
	// The flag package stops at the first other argument, and flags may follow it.
	for err = c.Parse(args); err == nil && c.NArg() > 0; err = c.Parse(c.Args()[1:]) {
		others = append(others, c.Arg(0))
	}
	if err == nil && len(others) > maxOthers {
		err = errors.New("too many arguments")
	}
	return others, c.finish(err)
}

// parseBeforeCommand is parse for a line that ends in another program's, and returns that.
func (c *commandLine) parseBeforeCommand(args []string) (command []string, err error) {
	if err = c.Parse(args); err == nil && c.NArg() == 0 {
		err = errors.New("a command to run is required, as in: -- claude")
	}
	return c.Args(), c.finish(err)
}

// finish takes the error from reading the arguments.
func (c *commandLine) finish(err error) error {
	if errors.Is(err, flag.ErrHelp) {
		fmt.Printf("Flags of piicrf-sidecar %s. Each is also a variable: PIICRF_BUNDLE, and so on.\n", c.Name())
		c.SetOutput(os.Stdout)
		c.PrintDefaults()
		return err
	}
	if err == nil {
		err = c.readEnvironment()
	}
	if err == nil && c.bundle == "" {
		err = errors.New("--bundle or PIICRF_BUNDLE is required")
	}
	if err != nil {
		return usageError{fmt.Errorf("%w; see piicrf-sidecar %s --help", err, c.Name())}
	}
	if err := refuseRepository(c.bundle); err != nil {
		return usageError{err}
	}
	c.options = append(c.options, piicrf.WithAllowList(c.allowed...))
	if c.types != nil {
		c.options = append(c.options, piicrf.WithTypes(c.types...))
	}
	return nil
}

// refuseRepository explains hf:org/name[@revision], which only the Python package downloads.
func refuseRepository(bundle string) error {
	name, onHub := strings.CutPrefix(bundle, "hf:")
	if _, err := os.Stat(bundle); !onHub || err == nil {
		return nil
	}
	return fmt.Errorf("--bundle takes a folder, and the sidecar downloads nothing; "+
		"run `hf download %s --local-dir bundle` (pip install huggingface_hub), then give --bundle bundle",
		strings.Replace(name, "@", " --revision ", 1))
}

func (c *commandLine) readEnvironment() (err error) {
	given := map[string]bool{}
	c.Visit(func(f *flag.Flag) { given[f.Name] = true })
	c.VisitAll(func(f *flag.Flag) {
		variable := "PIICRF_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !given[f.Name] && err == nil {
			if err = c.Set(f.Name, value); err != nil {
				err = fmt.Errorf("invalid value in %s: %w", variable, err)
			}
		}
	})
	return err
}

func (c *commandLine) open(ctx context.Context) (*piicrf.Detector, error) {
	return onnx.Open(ctx, c.bundle, c.runtime)
}
