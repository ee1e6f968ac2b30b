package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/piicrf/piicrf/go/internal/service"
	"github.com/piicrf/piicrf/go/server"
)

// tokenVariable has no flag, since any user of a machine can read a command line.
const tokenVariable = "PIICRF_TOKEN"

func serve(args []string) error {
	line := newDaemon("serve", "127.0.0.1:8471", service.Config{})
	tokenFile := line.String("token-file", "", "require the bearer token in this `file`, or set "+tokenVariable)
	var features server.Features
	line.BoolVar(&features.PresidioUTF16, "presidio-utf16", false, "count UTF-16 units on Presidio's routes, for clients in JavaScript")
	line.BoolVar(&features.PresidioSkipUnknown, "presidio-skip-unknown", false, "pass over unknown entities in /analyze with a warning")
	if err := line.parse(args); err != nil {
		return err
	}
	token, err := readToken(*tokenFile)
	if err != nil {
		return err
	}
	line.hasToken = token != ""
	return line.run(func(ctx context.Context, c service.Config) (reloadable, error) {
		features.Policy, features.CacheBytes = c.Policy, c.CacheBytes
		return server.NewWithFeatures(ctx, server.Config{
			Open: c.Open, Options: c.Options, Token: token, MaxBodyBytes: c.MaxBodyBytes, Queue: c.Queue,
			QueueTimeout: c.QueueTimeout, Timeout: c.Timeout, Logger: c.Logger,
		}, features)
	})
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
