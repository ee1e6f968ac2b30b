package main

import (
	"context"

	"github.com/piicrf/piicrf/go/internal/service"
	"github.com/piicrf/piicrf/go/server"
)

func serve(args []string) error {
	line := newDaemon("serve", "127.0.0.1:8471", service.Config{})
	var config server.Config
	line.BoolVar(&config.PresidioUTF16, "presidio-utf16", false, "count UTF-16 units on Presidio's routes, for clients in JavaScript")
	line.BoolVar(&config.PresidioSkipUnknown, "presidio-skip-unknown", false, "pass over unknown entities in /analyze with a warning")
	if err := line.parse(args); err != nil {
		return err
	}
	return line.run(func(ctx context.Context, c service.Config) (reloadable, error) {
		config.Open, config.Options, config.Policy, config.CacheBytes = c.Open, c.Options, c.Policy, c.CacheBytes
		config.MaxBodyBytes, config.Queue, config.QueueTimeout, config.Timeout = c.MaxBodyBytes, c.Queue, c.QueueTimeout, c.Timeout
		config.Token, config.Logger = line.token, c.Logger
		return server.New(ctx, config)
	})
}
