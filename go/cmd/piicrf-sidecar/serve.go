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
	var config server.Config
	line.BoolVar(&config.PresidioUTF16, "presidio-utf16", false, "count UTF-16 units on Presidio's routes, for clients in JavaScript")
	line.BoolVar(&config.PresidioSkipUnknown, "presidio-skip-unknown", false, "pass over unknown entities in /analyze with a warning")
	if err := line.parse(args); err != nil {
		return err
	}
	token, err := readToken(*tokenFile)
	if err != nil {
		return err
	}
	line.hasToken = token != ""
	return line.run(func(ctx context.Context, c service.Config) (reloadable, error) {
		config.Open, config.Options, config.Policy, config.CacheBytes = c.Open, c.Options, c.Policy, c.CacheBytes
		config.MaxBodyBytes, config.Queue, config.QueueTimeout, config.Timeout = c.MaxBodyBytes, c.Queue, c.QueueTimeout, c.Timeout
		config.Token, config.Logger = token, c.Logger
		return server.New(ctx, config)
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
