package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/piicrf/piicrf/go/gateway"
	"github.com/piicrf/piicrf/go/internal/activity"
	"github.com/piicrf/piicrf/go/internal/service"
	"github.com/piicrf/piicrf/go/policy"
)

// gatewayFlags are what the commands gateway and run have in common.
type gatewayFlags struct {
	config  gateway.Config
	keyFile string
	view    bool
}

// addGatewayFlags takes whether the note and the view are on by default.
func addGatewayFlags(line *commandLine, forAgent bool) *gatewayFlags {
	f := &gatewayFlags{config: gateway.Config{Upstreams: map[string]string{}}}
	c := &f.config
	line.Func("upstream", "the provider's `URL`, such as https://api.openai.com, or NAME=URL for each of several", f.addUpstreams)
	line.DurationVar(&c.UpstreamTimeout, "upstream-timeout", gateway.DefaultUpstreamTimeout, "the longest that the provider may stay silent")
	line.BoolVar(&c.PassFiles, "pass-files", false, "let images, audio and files through, unread")
	line.Func("pass-header", "also forward the request header of this `name`, unread; may be repeated", func(name string) error {
		c.PassHeaders = append(c.PassHeaders, name)
		return nil
	})
	line.StringVar(&f.keyFile, "key-file", "", "derive placeholders from the secret in this `file`")
	line.BoolVar(&c.Note, "note", forAgent, "tell the model that placeholders become the real values")
	line.BoolVar(&f.view, "view", forAgent, "serve a page on loopback that shows what was masked")
	return f
}

// addUpstreams takes a list, with spaces between, since a variable cannot be repeated.
func (f *gatewayFlags) addUpstreams(list string) error {
	for _, entry := range strings.Fields(list) {
		name, address, named := strings.Cut(entry, "=")
		named = named && !strings.Contains(name, "/")
		switch {
		case named && f.config.Upstreams[name] == "":
			f.config.Upstreams[name] = address
		case !named && f.config.Upstream == "":
			f.config.Upstream = entry
		default:
			return errors.New("give each of several providers a name of its own, as in openai=URL")
		}
	}
	return nil
}

func (f *gatewayFlags) hasUpstream() bool {
	return f.config.Upstream != "" || len(f.config.Upstreams) > 0
}

func (f *gatewayFlags) start(ctx context.Context, c service.Config) (*gateway.Gateway, error) {
	config := f.config
	if f.keyFile != "" {
		content, err := os.ReadFile(f.keyFile)
		if err != nil {
			return nil, fmt.Errorf("--key-file: %w", err)
		}
		config.Key = append([]byte{}, bytes.TrimSpace(content)...) // never nil, so that an empty file is refused
	}
	config.Open, config.Options, config.Policy, config.Logger = c.Open, c.Options, c.Policy, c.Logger
	config.MaxBodyBytes, config.CacheBytes = c.MaxBodyBytes, c.CacheBytes
	config.Queue, config.QueueTimeout, config.Timeout = c.Queue, c.QueueTimeout, c.Timeout
	return gateway.New(ctx, config)
}

func runGateway(args []string) error {
	line := newDaemon("gateway", "127.0.0.1:8472", service.Config{Policy: policy.Personal, MaxBodyBytes: gateway.DefaultMaxBodyBytes})
	flags := addGatewayFlags(line.commandLine, false)
	if err := line.parse(args); err != nil {
		return err
	}
	if !flags.hasUpstream() {
		return usageError{errors.New("--upstream or PIICRF_UPSTREAM is required, such as https://api.openai.com")}
	}
	flags.config.Token = line.token
	if flags.view {
		log := &activity.Log{}
		address, err := serveView(log)
		if err != nil {
			return err
		}
		flags.config.Observe = log.Observe
		fmt.Println(address) // not in the log, which many may read
	}
	return line.run(func(ctx context.Context, c service.Config) (reloadable, error) { return flags.start(ctx, c) })
}

// serveView returns the page's address, which has a random token in it.
func serveView(log *activity.Log) (address string, err error) {
	token, err := randomHex(16)
	if err != nil {
		return "", err
	}
	origin, err := serveOnLoopback(log.Handler(token))
	return origin + "/" + token + "/", err
}

// serveOnLoopback serves on a free port until the process ends.
func serveOnLoopback(handler http.Handler) (origin string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go (&http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second}).Serve(listener)
	return "http://" + listener.Addr().String(), nil
}

func randomHex(bytes int) (string, error) {
	random := make([]byte, bytes)
	_, err := rand.Read(random)
	return fmt.Sprintf("%x", random), err
}
