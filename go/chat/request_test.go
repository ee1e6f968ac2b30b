package chat_test

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"testing"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/chat"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/piicrf/piicrf/go/policy"
)

var phrases = map[string]string{
	"Ann": "N", "Bob": "N", "Zoe": "N", "ann@x.org": "EMAIL", "5550173": "P", `Al"B"Ng`: "N", "42": "A", "secret": "S",
}

func mask(t testing.TB, d *piicrf.Detector, api chat.API, body string, options chat.Options, more ...piicrf.Option) *chat.Masked {
	t.Helper()
	request, err := chat.Parse(api, []byte(body), options)
	if err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	masked, err := request.Mask(context.Background(), func() (*piicrf.Conversation, error) {
		return d.NewConversation(piicrf.ConversationConfig{Options: more})
	})
	if err != nil {
		t.Fatal(err)
	}
	return masked
}

// In these cases «sent|forwarded» marks the only bytes that may change.
var change = regexp.MustCompile(`«(.*?)\|(.*?)»`)

var picture = "data:a/b;base64," + strings.Repeat("/", 64)

func TestOnlyPersonalDataChanges(t *testing.T) {
	detector, _ := testbed.NewDetector(t, phrases)
	for name, body := range map[string]string{
		"layout": ` {"z" : 1.0e2, "messages":[ {"content":"\u00e9\/\ud83d\ude00\ud83d\u0020«\u0041nn|[N_1]»\n«Zo\u00eb|[N_2]»","role":"user"} ] }`,
		"the prompt's order": `{"user":"«ann@x.org|[EMAIL_1]»","stop":["«Zoe|[N_3]»:"],"messages":[{"content":"«Bob|[N_2]»"}],
			"system":[{"type":"text","text":"«Ann|[N_1]»"}]}`,
		"an answer's schema is part of the prompt": `{"messages":[{"content":"«Bob|[N_3]»"}],
			"response_format":{"json_schema":{"name":"Ann","schema":{"enum":["«Ann|[N_1]»"]}}},
			"output_config":{"format":{"schema":{"const":"«Zoe|[N_2]»"}}}}`,
		"unknown objects in a message": `{"messages":[{"role":"assistant","parsed":{"id":"«Ann|[N_1]»","age":«42|"[A_1]"»},
			"x":[{"type":"image","name":"«Bob|[N_2]»","key":"«Zoe|[N_3]»","Key":«5550173|"[P_1]"»}],
			"tool_calls":[{"extra_content":{"google":{"thought_signature":"Ann"}}}]}]}`,
		"records in place of text": `{"messages":[{"role":"tool","content":[{"id":"«Ann|[N_1]»","phone":«5550173|"[P_1]"»}]}],
			"input":[{"type":"function_call_output","output":{"key":"«Bob|[N_2]»"}},{"output":[{"outcome":{"exit_code":42}}]}]}`,
		"names": `{"messages":[{"role":"user","name":"«Ann|N_1»"},{"role":"function","name":"Ann"},
			{"role":"assistant","tool_calls":[{"id":"Ann","function":{"name":"Ann"}}],"x":{"name":"«Ann|[N_1]»"}}]}`,
		"arguments": `{"messages":[{"role":"assistant","tool_calls":[{"function":{"arguments":
			"{\"«Ann|[N_1]»\": «5550173|\"[P_1]\"», \"type\": [\"\\n«Al\\\"B\\\"Ng|[N_2]»\", 7, true]}"}}]}]}`,
		"broken arguments": `{"input":[{"type":"function_call","name":"Ann","arguments":"{\"to\": \"«Ann|[N_1]»"}]}`,
		"tool input": `{"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"Ann","input":
			{"id":"«Ann|[N_1]»","type":"image","x":{"type":"thinking","signature":"«Bob|[N_2]»"},"n":«42|"[A_1]"»}}]}]}`,
		"tool result": `{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"Ann","content":
			[{"type":"text","text":"«Ann|[N_1]»"},{"type":"document","title":"«Bob|[N_2]»","source":{"type":"text","data":"«Zoe|[N_3]»"}}]}]}]}`,
		"schema": `{"tools":[{"name":"Ann","description":"«Ann|[N_1]»","input_schema":{"required":["Ann"],"properties":{
			"Ann":{"enum":["«Bob|[N_2]»",42],"pattern":"^«Ann|N_1»[Ann]{42}$","maximum":5550173},"default":{"type":"secret","$ref":"#/Ann"},
			"type":{"description":"«Ann|[N_1]»","default":{"to":"«Ann|[N_1]»"}}}}}]}`,
		"unknown fields": `{"seed":5550173,"top_k":42,"model":"Ann","x":{"id":"«Ann|[N_1]»","«ann@x.org|[EMAIL_1]»":«5550173|"[P_1]"»},
			"metadata":{"«Ann|[N_1]»":"«Ann|[N_1]»"},"«Bob|[N_2]» ?":null}`,
		"text in a setting":   `{"input":[{"role":"secret","reason":"«Ann|[N_1]» said no","id":"«ann@x.org|[EMAIL_1]»"}]}`,
		"numbers in a schema": `{"tools":[{"parameters":{"default":«5550173|"[P_1]"»,"items":{"enum":[42,«5550173|"[P_1]"»]}}}]}`,
		"a grammar": `{"tools":[{"type":"custom","format":{"type":"grammar","syntax":"lark","definition":
			"start: Ann \"«Ann|N_1»\\n\" // «Bob|N_2»\nAnn: /(?P<Ann>«Zoe|N_3»)\\/[Ann]/"}},
			{"custom":{"format":{"grammar":{"syntax":"regex","definition":"«Ann|N_1» .{42}"}}}}]}`,
		"a record with a type": `{"messages":[{"role":"tool","content":[{"type":"row","id":"«Ann|[N_1]»","tel":«5550173|"[P_1]"»}]}],
			"input":[{"type":"function_call_output","output":[{"type":"thinking","signature":"«Bob|[N_2]»"}]}]}`,
		"the provider's own ciphertext": `{"input":[{"type":"function_call","arguments":"{\"message\":\"gAAAAA-Ann-\"}"},
			{"role":"assistant","provider_specific_fields":{"thought_signatures":["Ann"]}},{"role":"user","content":"gAAAAA-«Bob|[N_1]»-"}]}`,
		"an agent's bookkeeping": `{"input":[{"internal_chat_message_metadata_passthrough":{"content_item_metadata":[{"provenance":{"type":"secret"}}]}}],
			"client_metadata":{"turn_id":"0aaaaaaa-aaaa-aaaa-aaaa-5550173aaaaa","key":"0aaaaaaa-aaaa-aaaa-aaaa-«5550173|[P_1]»",
			"x":"{\"started_at\":5550173,\"n\":«5550173|\"[P_1]\"»,\"/x/«Ann|[N_1]»\":{}}"}}`,
		"letter case": `{"MESSAGES":[{"Role":"user","Content":"«Ann|[N_1]»"}]}`,
		"variables":   `{"prompt":{"id":"Ann","variables":{"id":"«Ann|[N_1]»","x":{"type":"input_text","text":"«Bob|[N_2]»"}}}}`,
		"thinking": `{"messages":[{"role":"user","content":"«Ann|[N_1]»"},{"role":"assistant","content":[
			{"type":"thinking","thinking":"[N_1] Bob","signature":"x"},{"type":"redacted_thinking","data":"Bob"},
			{"type":"web_search_tool_result","content":[{"title":"Bob"}]},{"type":"thinking","thinking":"[N_1] «Zoe|[N_2]»"}]},
			{"role":"user","content":[{"type":"thinking","thinking":"«Bob|[N_3]»","signature":"x"}]}]}`,
		"reasoning": `{"input":[{"type":"reasoning","summary":[{"text":"Ann"}],"encrypted_content":"Ann"}]}`,
		"MCP":       `{"tools":[{"type":"mcp","authorization":"a secret","headers":{"x":"a secret"},"server_description":"«Ann|[N_1]»"}]}`,
		"files": `{"input":[{"output":"` + picture + `/Ann/"},{"output":"` + picture + ` of «Bob|[N_2]»"}],"messages":[{"content":[{"type":"image_url","image_url":{"url":"/Ann/"}},
			{"type":"file","file":{"file_data":"/Ann/","filename":"«Ann|[N_1]».pdf"}},{"type":"image","source":{"type":"base64","data":"/Ann/"}}]}]}`,
	} {
		got := mask(t, detector, chat.Messages, change.ReplaceAllString(body, "$1"), chat.Options{PassFiles: name == "files"})
		if want := change.ReplaceAllString(body, "$2"); string(got.Body) != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got.Body, want)
		}
	}
}

func TestAllBetweenTwoAnswersIsOneTurn(t *testing.T) {
	detector, _ := testbed.NewDetector(t, map[string]string{"Dr Quill": "N"})
	rule, err := policy.Load(writePolicy(t, "[[rule]]\nlabel = 'N'\npattern = 'name is (?P<value>\\w+)'"))
	if err != nil {
		t.Fatal(err)
	}
	// Only the last mention of each name is found. It reaches back to the last answer, and no further.
	body := `{"tools":[{"description":"for «Ottilie|[N_1]»"}],"system":"Serve «Ottilie|[N_1]», not Wendel.","messages":[
		{"role":"user","content":"My name is «Ottilie|[N_1]»."},
		{"role":"assistant","content":[{"type":"tool_use","input":{"«Ottilie|[N_1]»":1}}]},
		{"role":"tool","content":"{\"«Wendel|[N_2]»\": 1}"},{"role":"user","content":"His name is «Wendel|[N_2]»."}]}`
	got := mask(t, detector, chat.Messages, change.ReplaceAllString(body, "$1"), chat.Options{}, piicrf.WithPolicy(rule))
	if want := change.ReplaceAllString(body, "$2"); string(got.Body) != want {
		t.Errorf(" got %s\nwant %s", got.Body, want)
	}
}

func writePolicy(t *testing.T, source string) string {
	dir := t.TempDir()
	testbed.Write(t, dir, "policy.toml", []byte(source))
	return dir + "/policy.toml"
}

func TestANoteTakesThePlaceOfEachFile(t *testing.T) {
	detector, _ := testbed.NewDetector(t, phrases)
	note := regexp.MustCompile(`\(A privacy gateway left out[^"]*`)
	for api, body := range map[chat.API]string{
		chat.Messages: `{"messages":[{"role":"user","content":[{"type":"tool_result","content":[
			«{"type":"image","source":{"type":"base64","data":"Ann"}}|{"type":"text","text":"NOTE"}»]},
			«{"type":"document","title":"Ann","source":{"type":"url"},"cache_control":{"type":"ephemeral"}}|{"type":"text","text":"NOTE","cache_control":{"type":"ephemeral"}}»]}]}`,
		chat.Responses: `{"input":[{"type":"function_call_output","output":[«{"type":"input_image","file_id":"Ann"}|{"type":"input_text","text":"NOTE"}»]},
			{"type":"function_call_output","output":"«` + picture + `|NOTE»"},{"type":"image_generation_call","result":"Ann"}]}`,
		chat.Completions: `{"messages":[{"content":[«{"type":"input_audio","input_audio":{}}|{"type":"text","text":"NOTE"}»]}],
			"new":{"a":["«` + picture + `|NOTE»"]}}`,
	} {
		got := mask(t, detector, api, change.ReplaceAllString(body, "$1"), chat.Options{})
		if want := change.ReplaceAllString(body, "$2"); note.ReplaceAllString(string(got.Body), "NOTE") != want || got.FilesLeftOut != 2 {
			t.Errorf("%d files:\n got %s\nwant %s", got.FilesLeftOut, got.Body, want)
		}
	}
}

func TestTheNoteAboutPlaceholdersEndsTheSystemPrompt(t *testing.T) {
	detector, _ := testbed.NewDetector(t, phrases)
	note := regexp.MustCompile(`A privacy gateway has replaced[^"]*`)
	for api, bodies := range map[chat.API][]string{
		chat.Messages: {
			` {«|"system":"NOTE",»"messages":[]}`, `{"system":«[]|"NOTE"»}`, `{"system":"«Ann|[N_1]\n\nNOTE»"}`,
			`{"system":[{"type":"text","text":"a"} «|,{"type":"text","text":"NOTE"}»]}`,
		},
		chat.Completions: {
			`{"messages":[ «|{"role":"system","content":"NOTE"},»{"role":"user","content":"«Ann|[N_1]»"}]}`,
			`{"messages":[{"role":"system","content":"a«|\n\nNOTE»"},{"role":"system","content":"b"}]}`,
		},
		chat.Responses: {
			`{«|"instructions":"NOTE",»"input":"a"}`, `{"instructions":"a«|\n\nNOTE»","input":[{"role":"developer","content":"b"}]}`,
			`{"input":[{"type":"additional_tools","role":"developer"},{"role":"developer","content":[{}«|,{"type":"input_text","text":"NOTE"}»]}]}`,
		},
	} {
		for _, body := range bodies {
			got := mask(t, detector, api, change.ReplaceAllString(body, "$1"), chat.Options{Note: true})
			if want := change.ReplaceAllString(body, "$2"); note.ReplaceAllString(string(got.Body), "NOTE") != want {
				t.Errorf(" got %s\nwant %s", got.Body, want)
			}
		}
	}
}

func TestEachInputOfAnEmbeddingIsNumberedAlone(t *testing.T) {
	detector, _ := testbed.NewDetector(t, phrases)
	got := mask(t, detector, chat.Embeddings, `{"input":["Ann","Bob"]}`, chat.Options{})
	if string(got.Body) != `{"input":["[N_1]","[N_1]"]}` || got.HasPlaceholders() {
		t.Errorf("got %s", got.Body)
	}
}

func TestWhatCannotBeMaskedIsRefusedWithTheReason(t *testing.T) {
	part := func(part string) string { return `{"messages":[{"role":"user","content":[` + part + `]}]}` }
	for body, want := range map[string]string{
		``: "JSON object", `["Ann"]`: "JSON object", `{} {"input":"Ann"}`: "JSON object", "{\"input\":\"Ann\xff\"}": "UTF-8",
		`{"input":"x","input":"Ann"}`:                                 "twice",
		`{"input":"x","\u0049nput":"Ann"}`:                            "twice",
		part(`{"type":"thinking","Type":"text","text":"Ann"}`):        "messages[0] has a key twice",
		`{"Previous_Response_ID":"Ann"}`:                              "previous_response_id refers",
		`{"conversation":{"id":"Ann"}}`:                               "conversation refers",
		`{"thread":{"type":"continue"}}`:                              "thread refers",
		`{"input":[{},{"id":"Ann"}]}`:                                 "input[1] refers",
		`{"input":[{"type":"item_reference","id":"Ann"}]}`:            "input[0] refers",
		`{"background":true}`:                                         "background",
		`{"input":[{"type":"compaction","encrypted_content":"Ann"}]}`: "keyed",
		`{"input":[{"type":"compaction_trigger"}]}`:                   "keyed",
		`{"input":[{"type":"context_compaction"}]}`:                   "keyed",
		`{"thread":{"type":"create"}}`:                                "thread refers",
		`{"input":[1,2]}`:                                             "token numbers",
		`{"input":[[1,2]]}`:                                           "token numbers",
		`{"images":["Ann"]}`:                                          "--pass-files",
		part(`{"image_url":"Ann"}`):                                   "--pass-files",

		`{"x":` + strings.Repeat(`{"a":`, 200) + "1" + strings.Repeat("}", 201): "nested",
		part(strings.Repeat("[", 99) + strings.Repeat("]", 99)):                 "nested",
		`{"metadata":[` + strings.Repeat("1,", 250_000) + `1]}`:                 "send fewer",
	} {
		_, err := chat.Parse(chat.Responses, []byte(body), chat.Options{})
		if !errors.Is(err, chat.ErrRefused) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Ann") {
			t.Errorf("%.80s: got %v, want %q", body, err, want)
		}
	}
	if _, err := chat.Parse(chat.Responses, []byte(`{"previous_response_id":null,"input":[{"audio":null}]}`), chat.Options{}); err != nil {
		t.Errorf("null fields: %v", err)
	}
}

func TestARestoredAnswerComesBackAsTheProviderWroteIt(t *testing.T) {
	detector, _ := testbed.NewDetector(t, phrases)
	const question = `{"role":"user","content":"Ann, Al\"B\"Ng, 42"}`
	for _, written := range []string{
		`{"role":"assistant","content":"_[N_1]_ and [N_1]s [N_2] are [A_1]; [N_9]"}`,
		`{"role":"assistant","content":"{\"who\": \"[N_1] \\u00e9\"}"}`,
		`{"role":"assistant","tool_calls":[{"function":{"arguments":"{\"[N_1]\": \"\\n[N_2]\", \"age\": \"[A_1]\"}"}}]}`,
		`{"role":"assistant","content":[{"type":"thinking","thinking":"[N_1]","signature":"x"},{"type":"tool_use","input":{"id":"[N_2]"}}]}`,
	} {
		first := mask(t, detector, chat.Completions, `{"messages":[`+question+`]}`, chat.Options{})
		restored := first.Restore([]byte(written))
		second := mask(t, detector, chat.Completions, `{"messages":[`+question+`,`+string(restored)+`]}`, chat.Options{})
		if want := strings.TrimSuffix(string(first.Body), "]}") + "," + written + "]}"; string(second.Body) != want || string(restored) == written {
			t.Errorf("restored to %s\n got %s\nwant %s", restored, second.Body, want)
		}
	}
}

// With every token masked, any word of an accepted text must be gone, and the JSON must hold.
func FuzzMask(f *testing.F) {
	for _, seed := range []string{`"Qq"`, `"{\"Qq\":[-1.5e3,\"\\ud83dQq\\\\\"]}"`, `[{"text":"\ud83d\ud83d\ude00Qq\""},12]`} {
		f.Add(seed)
	}
	detector, _ := testbed.NewDetector(f, phrases)
	f.Fuzz(func(t *testing.T, content string) {
		body := `{"messages":[{"content":` + content + `}]}`
		if _, err := chat.Parse(chat.Completions, []byte(body), chat.Options{}); err != nil {
			return
		}
		got := mask(t, detector, chat.Completions, body, chat.Options{}, piicrf.WithOperatingPoint(piicrf.Strict)).Body
		if !json.Valid(got) || json.Valid([]byte(content)) && content[0] == '"' && strings.Contains(string(got), "Qq") {
			t.Errorf("got %s", got)
		}
	})
}
