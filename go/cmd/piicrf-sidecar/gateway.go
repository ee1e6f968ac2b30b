package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/piicrf/piicrf/go/gateway"
	"github.com/piicrf/piicrf/go/internal/service"
	"github.com/piicrf/piicrf/go/policy"
)

func runGateway(args []string) error {
	line := newDaemon("gateway", "127.0.0.1:8472", service.Config{Policy: policy.Personal, MaxBodyBytes: gateway.DefaultMaxBodyBytes})
	var config gateway.Config
	line.StringVar(&config.Upstream, "upstream", "", "the provider's `URL`, such as https://api.openai.com (required)")
	line.DurationVar(&config.UpstreamTimeout, "upstream-timeout", gateway.DefaultUpstreamTimeout, "the longest that the provider may stay silent")
	line.BoolVar(&config.PassFiles, "pass-files", false, "let images, audio and files through, unread")
	line.Func("pass-header", "also forward the request header of this `name`, unread; may be repeated", func(name string) error {
		config.PassHeaders = append(config.PassHeaders, name)
		return nil
	})
	keyFile := line.String("key-file", "", "derive placeholders from the secret in this `file`, in place of numbering them")
	if err := line.parse(args); err != nil {
		return err
	}
	if config.Upstream == "" {
		return usageError{errors.New("--upstream or PIICRF_UPSTREAM is required, such as https://api.openai.com")}
	}
	if *keyFile != "" {
		content, err := os.ReadFile(*keyFile)
		if err != nil {
			return fmt.Errorf("--key-file: %w", err)
		}
		config.Key = append([]byte{}, bytes.TrimSpace(content)...) // never nil, so that an empty file is refused
	}
	return line.run(func(ctx context.Context, c service.Config) (reloadable, error) {
		config.Open, config.Options, config.Policy, config.Logger = c.Open, c.Options, c.Policy, c.Logger
		config.MaxBodyBytes, config.CacheBytes = c.MaxBodyBytes, c.CacheBytes
		config.Queue, config.QueueTimeout, config.Timeout = c.Queue, c.QueueTimeout, c.Timeout
		return gateway.New(ctx, config)
	})
}
