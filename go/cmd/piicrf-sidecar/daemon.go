package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/piicrf/piicrf/go/internal/service"
	"github.com/piicrf/piicrf/go/policy"
)

// reloadable is what a daemon serves.
type reloadable interface {
	http.Handler
	Reload(context.Context) error
	Close() error
}

// serviceLine is the command line of a command that has queues in front of the detector.
type serviceLine struct {
	*commandLine
	config service.Config
}

// newServiceLine takes the command's own defaults.
func newServiceLine(command string, defaults service.Config) *serviceLine {
	s := &serviceLine{newCommandLine(command, cmp.Or(defaults.Policy, policy.Broad)), defaults}
	c := &s.config
	s.IntVar(&s.runtime.Workers, "workers", 0, "windows that run at once (default: the CPUs, up to 4)")
	s.Int64Var(&c.MaxBodyBytes, "max-body-bytes", cmp.Or(c.MaxBodyBytes, service.DefaultMaxBodyBytes), "the largest request body")
	s.IntVar(&c.CacheBytes, "cache-bytes", 32<<20, "memory for remembering where the values of earlier texts were; 0 for no cache")
	s.IntVar(&c.Queue, "queue", service.DefaultQueue, "short requests held at once, running or waiting")
	s.DurationVar(&c.QueueTimeout, "queue-timeout", service.DefaultQueueTimeout, "the longest wait for a turn")
	s.DurationVar(&c.Timeout, "timeout", service.DefaultTimeout, "the longest work on one request")
	return s
}

// serviceConfig readies the process for serving, and returns what the flags say.
func (s *serviceLine) serviceConfig(log *slog.Logger) service.Config {
	limitMemory()
	slog.SetDefault(log) // package onnx reports there
	s.config.Open, s.config.Options, s.config.Policy, s.config.Logger = s.open, s.options, s.policy, log
	return s.config
}

// tokenVariable has no flag, since any user of a machine can read a command line.
const tokenVariable = "PIICRF_TOKEN"

// daemon is the command line and the life cycle of a command that answers HTTP requests until it is stopped.
type daemon struct {
	*serviceLine
	address          string
	readTimeout      time.Duration
	level            slog.Level
	tokenFile, token string
	allowNoToken     bool
}

// newDaemon takes the command's own defaults. Add its own flags, then call parse and run.
func newDaemon(command, address string, defaults service.Config) *daemon {
	d := &daemon{serviceLine: newServiceLine(command, defaults)}
	d.StringVar(&d.address, "listen", address, "the `address` to listen on")
	d.StringVar(&d.tokenFile, "token-file", "", "require the token in this `file`, or set "+tokenVariable)
	d.BoolVar(&d.allowNoToken, "allow-no-token", false, "listen beyond loopback even without a token")
	d.DurationVar(&d.readTimeout, "read-timeout", 30*time.Second, "the longest that a request may take to arrive")
	d.TextVar(&d.level, "log-level", slog.LevelInfo, "the least `level` logged: debug, info, warn or error")
	return d
}

func (d *daemon) parse(args []string) (err error) {
	if _, err := d.commandLine.parse(args, 0); err != nil {
		return err
	}
	if d.readTimeout <= 0 { // net/http would wait for ever, and so would a shutdown
		return usageError{errors.New("--read-timeout must be positive")}
	}
	if d.token, err = readToken(d.tokenFile); err != nil {
		return err
	}
	address, err := net.ResolveTCPAddr("tcp", d.address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	if !address.IP.IsLoopback() && d.token == "" && !d.allowNoToken {
		return usageError{fmt.Errorf("--listen reaches beyond loopback, where anyone could use the service; "+
			"give a token in %s or --token-file, or add --allow-no-token", tokenVariable)}
	}
	d.address = address.String() // a name might resolve to another address next time
	return nil
}

// readToken refuses an empty token, which is more likely a missing secret than a wish to serve everyone.
func readToken(path string) (string, error) {
	token, given := os.LookupEnv(tokenVariable)
	if path != "" {
		content, err := os.ReadFile(path)
		if err != nil {
			return "", fmt.Errorf("--token-file: %w", err)
		}
		token, given = string(content), true
	}
	if token = strings.TrimSpace(token); given && token == "" {
		return "", fmt.Errorf("the token is empty; give one, or leave out both --token-file and %s", tokenVariable)
	}
	return token, nil
}

// run serves what start returns, reloads it on SIGHUP, and returns after SIGTERM.
func (d *daemon) run(start func(context.Context, service.Config) (reloadable, error)) error {
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: d.level}))
	signal.Ignore(syscall.SIGPIPE) // a log reader that goes away must not end the service

	// Caught before loading, since by default a SIGHUP during it would end the process.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	handler, err := start(context.Background(), d.serviceConfig(log))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", d.address)
	if err != nil {
		return errors.Join(fmt.Errorf("%w; choose another address with --listen", err), handler.Close())
	}
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	go reloadOn(stopping, hangUps, handler, log)

	log.Info("serving", "version", service.Version, "address", listener.Addr().String(), "bundle", d.bundle, "policy", d.policy)
	httpServer := &http.Server{
		Handler:        handler,
		ReadTimeout:    d.readTimeout,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelError),
	}
	failed := make(chan error, 1)
	go func() { failed <- httpServer.Serve(listener) }()
	select {
	case err = <-failed:
	case <-stopping.Done():
		stop() // so that a second signal ends the process at once
		log.Info("finishing the requests in flight")
	}
	// No deadline: each request has its own time-outs.
	return errors.Join(err, httpServer.Shutdown(context.Background()), handler.Close())
}

func reloadOn(ctx context.Context, signals <-chan os.Signal, handler reloadable, log *slog.Logger) {
	for range signals {
		if err := handler.Reload(ctx); err != nil {
			log.Error("reload failed; the old bundle and policy go on serving", "error", err)
		} else {
			log.Info("reloaded")
		}
	}
}
