package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/piicrf/piicrf/go/server"
)

// tokenVariable has no flag, since any user of a machine can read a command line.
const tokenVariable = "PIICRF_TOKEN"

func serve(args []string) error {
	var config server.Config
	var level slog.Level
	line := newCommandLine("serve")
	address := line.String("listen", "127.0.0.1:8471", "the `address` to listen on")
	tokenFile := line.String("token-file", "", "require the bearer token in this `file`, or set "+tokenVariable)
	readTimeout := line.Duration("read-timeout", 30*time.Second, "the longest that a request may take to arrive")
	line.IntVar(&line.runtime.Workers, "workers", 0, "windows that run at once (default: the CPUs, up to 4)")
	line.Int64Var(&config.MaxBodyBytes, "max-body-bytes", server.DefaultMaxBodyBytes, "the largest request body")
	line.IntVar(&config.Queue, "queue", server.DefaultQueue, "short requests held at once, running or waiting")
	line.DurationVar(&config.QueueTimeout, "queue-timeout", server.DefaultQueueTimeout, "the longest wait for a turn")
	line.DurationVar(&config.Timeout, "timeout", server.DefaultTimeout, "the longest work on one request")
	line.TextVar(&level, "log-level", slog.LevelInfo, "the least `level` logged: debug, info, warn or error")
	_, err := line.parse(args, 0)
	if err != nil {
		return err
	}
	if *readTimeout <= 0 { // net/http would wait for ever, and so would a shutdown
		return usageError{errors.New("--read-timeout must be positive")}
	}
	if config.Token, err = readToken(*tokenFile); err != nil {
		return err
	}
	defer runtime.KeepAlive(tuneCollector())
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	config.Open, config.Options, config.Logger = line.open, line.options, log

	// Caught before loading, since by default a SIGHUP during it would end the process.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	handler, err := server.New(context.Background(), config)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		return errors.Join(fmt.Errorf("%w; choose another address with --listen", err), handler.Close())
	}
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	go reloadOn(stopping, hangUps, handler, log)

	if config.Token == "" && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Warn("listening beyond loopback without a token")
	}
	log.Info("serving", "address", listener.Addr().String(), "bundle", line.bundle)
	httpServer := &http.Server{
		Handler:        handler,
		ReadTimeout:    *readTimeout,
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

func reloadOn(ctx context.Context, signals <-chan os.Signal, handler *server.Server, log *slog.Logger) {
	for range signals {
		if err := handler.Reload(ctx); err != nil {
			log.Error("reload failed; the old bundle goes on serving", "error", err)
		} else {
			log.Info("reloaded")
		}
	}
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
