package chat_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/piicrf/piicrf/go/chat"
	"github.com/piicrf/piicrf/go/internal/testbed"
	"github.com/tidwall/gjson"
)

// asked has [N_1] for Ann, and [N_2] for a name with quotes.
func asked(t testing.TB, api chat.API) *chat.Masked {
	detector, _ := testbed.NewDetector(t, phrases)
	return mask(t, detector, api, `{"input":"Ann, Al\"B\"Ng"}`, chat.Options{})
}

func restoreStream(t *testing.T, masked *chat.Masked, stream string) string {
	t.Helper()
	restored, err := io.ReadAll(masked.RestoreStream(iotest.OneByteReader(strings.NewReader(stream))))
	if err != nil {
		t.Fatal(err)
	}
	return string(restored)
}

func TestTwoTextsAreRestoredHoweverTheyAreCutAndMixed(t *testing.T) {
	written := []string{"Hi [N_1], \\[N_2\\] [x] [N_1]", ` [{"a": "[N_2]\n[N_1]"}, "[N_`}
	want := []string{`Hi Ann, Al"B"Ng [x] Ann`, ` [{"a": "Al\"B\"Ng\nAnn"}, "[N_`}
	dice := rand.New(rand.NewPCG(3, 3))
	for _, format := range []struct {
		api                     chat.API
		delta, end, index, text string
	}{
		{chat.Completions, `{"choices":[{"index":%d,"delta":{"content":%s}}]}`,
			`{"choices":[{"index":%d,"delta":{},"finish_reason":"stop"}]}`, "choices.0.index", "choices.0.delta.content"},
		{chat.Completions, `{"choices":[{"delta":{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}}]}`,
			`[DONE]%.0d`, "choices.0.delta.tool_calls.0.index", "choices.0.delta.tool_calls.0.function.arguments"},
		{chat.Responses, `{"type":"response.output_text.delta","output_index":%d,"delta":%s}`,
			`{"type":"response.output_text.done","output_index":%d}`, "output_index", "delta"},
		{chat.Responses, `{"type":"response.shell_call_output_content.delta","output_index":%d,"delta":{"stderr":%s}}`,
			`{"type":"response.incomplete","x":%d}`, "output_index", "delta.stderr"},
		{chat.Messages, `{"type":"content_block_delta","index":%d,"delta":{"type":"input_json_delta","partial_json":%s}}`,
			`{"type":"content_block_stop","index":%d}`, "index", "delta.partial_json"},
	} {
		masked := asked(t, format.api)
		for range 100 {
			stream, left := "", []string{written[0], written[1]}
			for left[0]+left[1] != "" {
				at := dice.IntN(2)
				size := dice.IntN(min(len(left[at]), 7) + 1)
				stream += "data: " + fmt.Sprintf(format.delta, at, strconv.Quote(left[at][:size])) + "\r\n\r\n"
				left[at] = left[at][size:]
			}
			last := "data:" + fmt.Sprintf(format.end, 1) + "\n\n"
			restored := restoreStream(t, masked, stream+"data:"+fmt.Sprintf(format.end, 0)+"\n\n"+last)
			got := []string{"", ""}
			for _, line := range strings.Split(restored, "\n") {
				event := gjson.Parse(strings.TrimPrefix(line, "data:"))
				got[event.Get(format.index).Int()] += event.Get(format.text).Str
			}
			if got[0] != want[0] || got[1] != want[1] || !strings.HasSuffix(restored, last) {
				t.Fatalf("got %q from\n%s", got, restored)
			}
		}
	}
}

func TestOnlyTextsChangeInAStream(t *testing.T) {
	for api, stream := range map[chat.API]string{
		chat.Completions: `: [N_1]

data: {"id":"c","choices":[{"index":0,"delta":{"content":"«[N_1] [|Ann »"}}],"usage":null}

«|data: {"id":"c","choices":[{"index":0,"delta":{"content":"["},"finish_reason":null}]}¶¶»data: {"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"{\"«[N_1|»"}}]}}]}

data: {"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"«]|Ann» ["}}]},"finish_reason":"length"}]}

data: {"choices":[],"usage":{}}

data: [DONE]`,
		chat.Responses: `event: response.reasoning_summary_text.done
data: {"type":"response.reasoning_summary_text.done","text":"[N_1]","sequence_number":0}

data: {"type":"response.content_part.done","part":{"type":"reasoning_text","text":"[N_1]"}}

event: response.output_text.delta
data: {"type":"response.output_text.delta","delta":"«[N_|»","sequence_number":1}

«|event: response.output_text.delta¶data: {"type":"response.output_text.delta","delta":"[N_","sequence_number":2}¶¶»event: response.output_text.done
data: {"type":"response.output_text.done","text":"«[N_1]|Ann»",«¶data:| »"sequence_number":«2|3»}

data: {"type":"response.completed","sequence_number":«3|4»,"response":{"output":[{"type":"reasoning","summary":[{"text":"[N_1]"}]},{"arguments":"{\"a\":\"«[N_2]|Al\\\"B\\\"Ng»\"}"}]}}

`,
		chat.Messages: `data: {"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"[N_1]"}}

data: {"type":"content_block_start","index":1,"content_block":{"type":"text","text":"«[N_|»"}}

event: new
data: {"type":"new","text":"[N_1]"}

data: {"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"«1] [|Ann »"}}

«|event: content_block_delta¶data: {"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"["}}¶¶»`,
	} {
		side := func(group string) string {
			return strings.ReplaceAll(change.ReplaceAllString(stream, group), "¶", "\n")
		}
		if got := restoreStream(t, asked(t, api), side("$1")); got != side("$2") {
			t.Errorf("got\n%s\nwant\n%s", got, side("$2"))
		}
	}
}

func TestEveryFormOfStreamIsRestored(t *testing.T) {
	const delta = `data: {"choices":[{"delta":{"content":"[N_1]"}}]}`
	for name, test := range map[string]struct {
		api    chat.API
		stream string
	}{
		"bare CR":           {chat.Completions, ": hi\r" + delta + "\r\rdata: [DONE]\r\r"},
		"a byte-order mark": {chat.Completions, "\ufeff" + delta + "\n\n"},
		"content as a list": {chat.Completions, `data: {"choices":[{"delta":{"content":[{"type":"text","text":"[N_"},{"text":"1]"}]}}]}`},
		"a patch":           {chat.Responses, `data: {"type":"response.apply_patch_call_operation_diff.delta","delta":"+[N_1]\n"}`},
	} {
		if got := restoreStream(t, asked(t, test.api), test.stream); strings.Count(got, "Ann") != 1 || strings.Contains(got, "N_") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestACommentIsPassedOnAtOnce(t *testing.T) {
	events := io.MultiReader(strings.NewReader(": alive\r\n"), iotest.ErrReader(errors.New("nothing more yet")))
	if got, _ := io.ReadAll(asked(t, chat.Completions).RestoreStream(events)); string(got) != ": alive\r\n" {
		t.Errorf("got %q", got)
	}
}

func TestABrokenStreamIsNotMadeToLookWhole(t *testing.T) {
	broken := errors.New("broken")
	events := io.MultiReader(strings.NewReader("data: {}\n\ndata: {"), iotest.ErrReader(broken))
	if got, err := io.ReadAll(asked(t, chat.Messages).RestoreStream(events)); string(got) != "data: {}\n\n" || err != broken {
		t.Errorf("got %q, %v", got, err)
	}
}
