package server_test

import (
	"path/filepath"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/piicrf/piicrf/go/policy"
	"github.com/piicrf/piicrf/go/server"
)

func TestInfoNamesTheFileThatStaysInForceUnderAnOptionsPolicy(t *testing.T) {
	dir := t.TempDir()
	testbed.Write(t, dir, "policy.toml", []byte(`base = "broad"`))
	personal, err := policy.Builtin(policy.Personal)
	if err != nil {
		t.Fatal(err)
	}
	config := server.Config{Options: []piicrf.Option{piicrf.WithPolicy(personal)}}
	config.Policy = filepath.Join(dir, "policy.toml")
	s := newServer(t, config, nil)
	want(t, get(s, "/metrics"), 200, `policy="`+config.Policy+`"`)
}
