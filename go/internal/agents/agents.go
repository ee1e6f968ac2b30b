// Package agents points a command at a gateway, through its arguments and its variables alone.
package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/sjson"
)

// Gateway is where a command is to send its requests.
type Gateway struct {
	// URL is its origin, without a path.
	URL string
	// Providers are the names of its upstreams.
	Providers []string
}

// Launch is a command that is ready to start.
type Launch struct {
	Args []string
	// Variables are set on top of the user's own.
	Variables map[string]string
}

// Prepare sets up the command in args. getenv reads the user's variables.
func Prepare(args []string, gateway Gateway, getenv func(string) string) (*Launch, error) {
	// A proxy between the command and the gateway would see the real values.
	noProxy := strings.TrimPrefix(cmp.Or(getenv("no_proxy"), getenv("NO_PROXY"))+",127.0.0.1", ",")
	if strings.HasPrefix(noProxy, "*,") {
		noProxy = "*"
	}
	launch := &Launch{slices.Clone(args), map[string]string{
		"ANTHROPIC_BASE_URL": gateway.URL,
		"OPENAI_BASE_URL":    gateway.URL + "/v1",
		"OPENAI_API_BASE":    gateway.URL + "/v1",
		// The OpenAI Agents SDK uploads its traces, which hold the real values, past any base URL.
		"OPENAI_AGENTS_DISABLE_TRACING":            "1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
		"NO_PROXY": noProxy,
		"no_proxy": noProxy,
	}}
	var err error
	switch strings.TrimSuffix(filepath.Base(args[0]), filepath.Ext(args[0])) {
	case "claude":
		err = launch.claude(gateway, getenv)
	case "codex":
		err = launch.codex(gateway, getenv)
	case "opencode":
		err = launch.opencode(gateway, getenv)
	}
	return launch, err
}

// ownArgs returns the arguments that the command reads as its own, which are those before "--".
func (l *Launch) ownArgs() []string {
	if end := slices.Index(l.Args, "--"); end >= 0 {
		return l.Args[:end]
	}
	return l.Args
}

// claudeClouds each make Claude Code speak to a cloud's own API, whatever its base URL.
var claudeClouds = []string{"BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD"}

// claude gives the variables as settings too, since those in the user's settings files win over the environment.
func (l *Launch) claude(gateway Gateway, getenv func(string) string) error {
	variables := map[string]string{"ANTHROPIC_BASE_URL": gateway.URL}
	for _, cloud := range claudeClouds {
		name := "CLAUDE_CODE_USE_" + cloud
		if value := getenv(name); value != "" && value != "0" && value != "false" {
			return fmt.Errorf("with %s, Claude Code would bypass the gateway; unset it", name)
		}
		variables[name] = "0"
	}
	if slices.ContainsFunc(l.ownArgs(), func(arg string) bool { return arg == "--settings" || strings.HasPrefix(arg, "--settings=") }) {
		return errors.New("claude takes only one --settings, which the gateway needs; move yours into .claude/settings.local.json")
	}
	settings, err := json.Marshal(map[string]any{"env": variables})
	l.Args = slices.Insert(l.Args, 1, "--settings", string(settings))
	return err
}

// codex gives Codex a provider of its own, since it ignores OPENAI_BASE_URL. With one, it also compacts by a summary in
// plain text, which can be restored, and tries no WebSocket.
func (l *Launch) codex(gateway Gateway, getenv func(string) string) error {
	credentials := "requires_openai_auth=true" // the stored login
	_, notStored := os.Stat(filepath.Join(cmp.Or(getenv("CODEX_HOME"), filepath.Join(getenv("HOME"), ".codex")), "auth.json"))
	if getenv("CODEX_API_KEY") != "" {
		credentials = `env_key="CODEX_API_KEY"`
	} else if getenv("OPENAI_API_KEY") != "" && notStored != nil {
		credentials = `env_key="OPENAI_API_KEY"`
	}
	provider := fmt.Sprintf(`{name="piicrf", base_url="%s/v1", wire_api="responses", %s}`, gateway.URL, credentials)
	var flags []string
	for _, setting := range []string{
		`model_provider="piicrf"`, "model_providers.piicrf=" + provider,
		"analytics.enabled=false", "feedback.enabled=false", "check_for_update_on_startup=false",
	} {
		flags = append(flags, "-c", setting)
	}
	// A -c after a subcommand discards every -c before that subcommand, so ours follow the user's last.
	position := 1
	for at, arg := range l.ownArgs() {
		switch {
		case arg == "--cloud" || arg == "--remote" || strings.HasPrefix(arg, "--remote="):
			return errors.New("with --cloud or --remote, Codex would bypass the gateway; leave it out")
		case arg == "-c" || arg == "--config":
			position = min(at+2, len(l.Args))
		case strings.HasPrefix(arg, "-c") || strings.HasPrefix(arg, "--config="):
			position = at + 1
		}
	}
	l.Args = slices.Insert(l.Args, position, flags...)
	return nil
}

// opencode adds to the settings that win over all the user's files. Providers that have no upstream are switched off,
// since opencode would reach them directly.
func (l *Launch) opencode(gateway Gateway, getenv func(string) string) (err error) {
	const variable = "OPENCODE_CONFIG_CONTENT"
	config := cmp.Or(getenv(variable), "{}")
	if json.Unmarshal([]byte(config), new(map[string]any)) != nil {
		return fmt.Errorf("%s must be a JSON object, without comments", variable)
	}
	set := func(path string, value any) {
		if err == nil {
			config, err = sjson.Set(config, path, value)
		}
	}
	providers := slices.Compact(slices.Sorted(slices.Values(append([]string{"anthropic", "openai"}, gateway.Providers...))))
	for _, name := range providers {
		path := "/v1"
		if slices.Contains(gateway.Providers, name) {
			path = "/" + name + path
		}
		set("provider."+name+".options.baseURL", gateway.URL+path)
	}
	set("enabled_providers", providers)
	set("share", "disabled")
	l.Variables[variable] = config
	l.Variables["ANTHROPIC_BASE_URL"] = gateway.URL + "/v1"
	l.Variables["OPENCODE_DISABLE_AUTOUPDATE"] = "1"
	l.Variables["OPENCODE_DISABLE_MODELS_FETCH"] = "1"
	return err
}
