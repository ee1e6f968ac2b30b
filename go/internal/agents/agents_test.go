package agents_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/piicrf/piicrf/go/internal/agents"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/tidwall/gjson"
)

const origin = "http://127.0.0.1:1"

func prepare(line string, variables map[string]string) (*agents.Launch, error) {
	gateway := agents.Gateway{URL: origin, Providers: []string{"groq"}}
	return agents.Prepare(strings.Fields(line), gateway, func(name string) string { return variables[name] })
}

func TestAnyCommandGetsTheUsualVariables(t *testing.T) {
	launch, err := prepare("python app.py", map[string]string{"NO_PROXY": ".corp"})
	if got := launch.Variables; err != nil || len(launch.Args) != 2 || got["OPENAI_BASE_URL"] != origin+"/v1" ||
		got["ANTHROPIC_BASE_URL"] != origin || got["no_proxy"] != ".corp,127.0.0.1" {
		t.Errorf("got %v, %v", launch, err)
	}
}

func TestClaudesSettingsFilesCannotLeadElsewhere(t *testing.T) {
	launch, err := prepare("/opt/bin/claude -p hi", nil)
	if err != nil || launch.Args[1] != "--settings" || gjson.Get(launch.Args[2], "env.ANTHROPIC_BASE_URL").Str != origin {
		t.Errorf("got %v, %v", launch, err)
	}
}

func TestCodexsProviderFollowsTheUsersLastSetting(t *testing.T) {
	for line, before := range map[string]string{
		"codex exec hi":                     "codex",
		"codex -c a=1 exec -c b=2 hi":       "b=2",
		"codex exec --config=b=2 resume":    "--config=b=2",
		"codex -c a=1 exec -- -c is a flag": "a=1",
	} {
		launch, err := prepare(line, nil)
		if at := slices.Index(launch.Args, `model_provider="piicrf"`); err != nil || launch.Args[at-2] != before {
			t.Errorf("%s: got %q, %v", line, launch.Args, err)
		}
	}
}

func TestCodexKeepsItsWayOfLoggingIn(t *testing.T) {
	stored := t.TempDir()
	testbed.Write(t, stored, "auth.json", []byte("{}"))
	for home, want := range map[string]string{stored: "requires_openai_auth=true", t.TempDir(): `env_key="OPENAI_API_KEY"`} {
		launch, _ := prepare("codex", map[string]string{"CODEX_HOME": home, "OPENAI_API_KEY": "invented"})
		if got := strings.Join(launch.Args, " "); !strings.Contains(got, want) || !strings.Contains(got, origin+"/v1") {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOpencodeKeepsItsSettingsAndReachesNoOtherProvider(t *testing.T) {
	launch, err := prepare("opencode", map[string]string{"OPENCODE_CONFIG_CONTENT": `{"provider":{"openai":{"options":{"timeout":5}}}}`})
	got := gjson.Get(launch.Variables["OPENCODE_CONFIG_CONTENT"], "[provider.openai.options,provider.groq.options.baseURL,enabled_providers]").Raw
	want := `[{"timeout":5,"baseURL":"` + origin + `/v1"},"` + origin + `/groq/v1",["anthropic","groq","openai"]]`
	if err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestASetUpThatWouldBypassTheGatewayIsRefused(t *testing.T) {
	for line, variables := range map[string]map[string]string{
		"claude": {"CLAUDE_CODE_USE_BEDROCK": "1"}, "claude --settings own.json": nil, "codex --cloud": nil,
		"opencode": {"OPENCODE_CONFIG_CONTENT": "{ // mine"},
	} {
		if _, err := prepare(line, variables); err == nil {
			t.Errorf("%s with %v was accepted", line, variables)
		}
	}
}
