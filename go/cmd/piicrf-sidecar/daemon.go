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

// daemon is the command line and the life cycle of a command that answers HTTP requests.
type daemon struct {
	*commandLine
	config      service.Config
	address     string
	readTimeout time.Duration
	level       slog.Level
	hasToken    bool
}

// newDaemon takes the command's own defaults. Add its own flags, then call parse and run.
func newDaemon(command, address string, defaults service.Config) *daemon {
	d := &daemon{commandLine: newCommandLine(command, cmp.Or(defaults.Policy, policy.Broad)), config: defaults}
	c := &d.config
	d.StringVar(&d.address, "listen", address, "the `address` to listen on")
	d.DurationVar(&d.readTimeout, "read-timeout", 30*time.Second, "the longest that a request may take to arrive")
	d.IntVar(&d.runtime.Workers, "workers", 0, "windows that run at once (default: the CPUs, up to 4)")
	d.Int64Var(&c.MaxBodyBytes, "max-body-bytes", cmp.Or(c.MaxBodyBytes, service.DefaultMaxBodyBytes), "the largest request body")
	d.IntVar(&c.CacheBytes, "cache-bytes", cmp.Or(c.CacheBytes, 32<<20), "memory for remembering where the values of earlier texts were; 0 for no cache")
	d.IntVar(&c.Queue, "queue", cmp.Or(c.Queue, service.DefaultQueue), "short requests held at once, running or waiting")
	d.DurationVar(&c.QueueTimeout, "queue-timeout", cmp.Or(c.QueueTimeout, service.DefaultQueueTimeout), "the longest wait for a turn")
	d.DurationVar(&c.Timeout, "timeout", cmp.Or(c.Timeout, service.DefaultTimeout), "the longest work on one request")
	d.TextVar(&d.level, "log-level", slog.LevelInfo, "the least `level` logged: debug, info, warn or error")
	return d
}

func (d *daemon) parse(args []string) error {
	if _, err := d.commandLine.parse(args, 0); err != nil {
		return err
	}
	if d.readTimeout <= 0 { // net/http would wait for ever, and so would a shutdown
		return usageError{errors.New("--read-timeout must be positive")}
	}
	return nil
}

// run serves what start returns, reloads it on SIGHUP, and returns after SIGTERM.
func (d *daemon) run(start func(context.Context, service.Config) (reloadable, error)) error {
	limitMemory()
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: d.level}))
	slog.SetDefault(log)           // package onnx reports there
	signal.Ignore(syscall.SIGPIPE) // a log reader that goes away must not end the service
	d.config.Open, d.config.Options, d.config.Policy, d.config.Logger = d.open, d.options, d.policy, log

	// Caught before loading, since by default a SIGHUP during it would end the process.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	handler, err := start(context.Background(), d.config)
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

	if !d.hasToken && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Warn("listening beyond loopback without a token")
	}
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
