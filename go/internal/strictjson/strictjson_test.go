package strictjson_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/piicrf/piicrf/go/internal/strictjson"
)

type options struct {
	Types []string `json:"types"`
}

type request struct {
	Text  *string            `json:"text"`
	Items []options          `json:"items"`
	Names map[string]options `json:"names"`
	options
}

func TestCheck(t *testing.T) {
	for data, want := range map[string]string{
		` {"text": "\ud83d\ude00 \\ud83d \ufffd \"", "types": null, "items": null, "names": null}`: "<nil>",
		`{"other": {"Text": "\ud83d", "a": 1, "a": 2}, "names": {"TEXT": {}, "text": {}}}`:         "<nil>",
		`{"items": [{"types": []}, {"types": []}, null]}`:                                          "<nil>",

		`{"text": "a", "text": "b"}`:              "repeated",
		`{"text": "a", "t\u0065xt": "b"}`:         "repeated",
		`{"names": {"a": {}, "a": {}}}`:           "repeated",
		`{"items": [{"types": [], "types": []}]}`: "repeated",
		`{"text": "a", "Text": "b"}`:              `from "text"`,
		`{"TEXT": "b"}`:                           `from "text"`,
		`{"typeſ": []}`:                           `from "types"`,
		`{"names": {"a": {"Types": []}}}`:         `from "types"`,
		`{"text": "\ud83d"}`:                      "surrogate",
		`{"text": "\uDE00\ud83d"}`:                "surrogate",
		`{"text": "\\\ud83d\\ude00"}`:             "surrogate",
		`{"types": ["\ud83d\ude00\ude00 x"]}`:     "surrogate",
	} {
		if got := fmt.Sprint(strictjson.Check([]byte(data), &request{})); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", data, got, want)
		}
	}
}
