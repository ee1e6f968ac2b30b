package server_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/piicrf/piicrf/go/server"
)

type object = map[string]any

// document checks values against the few JSON Schema keywords that openapi.json uses for shapes.
type document object

// at follows keys from a node, and each $ref on the way. It returns nil if a key is missing.
func (d document) at(node any, keys ...string) object {
	found, _ := node.(object)
	if ref, ok := found["$ref"].(string); ok {
		found = d.at(object(d), strings.Split(ref, "/")[1:]...)
	}
	if len(keys) == 0 {
		return found
	}
	return d.at(found[keys[0]], keys[1:]...)
}

func (d document) mismatches(schema object, value any) (problems []string) {
	if choices, ok := schema["anyOf"].([]any); ok {
		for _, choice := range choices {
			if problems = d.mismatches(d.at(choice), value); problems == nil {
				break
			}
		}
		return problems
	}
	kind := "null"
	switch value := value.(type) {
	case string:
		kind = "string"
	case bool:
		kind = "boolean"
	case float64:
		if kind = "number"; schema["type"] == "integer" && value == float64(int(value)) {
			kind = "integer"
		}
	case []any:
		kind = "array"
		for _, item := range value {
			problems = append(problems, d.mismatches(d.at(schema, "items"), item)...)
		}
	case object:
		kind = "object"
		required, _ := schema["required"].([]any)
		for _, name := range required {
			if value[name.(string)] == nil {
				problems = append(problems, fmt.Sprint(name, " is missing"))
			}
		}
		for name, field := range value {
			if known := d.at(schema, "properties", name); known != nil {
				problems = append(problems, d.mismatches(known, field)...)
			} else if other := d.at(schema, "additionalProperties"); other != nil {
				problems = append(problems, d.mismatches(other, field)...)
			} else if schema["additionalProperties"] == false {
				problems = append(problems, name+" is not described")
			}
		}
	}
	if kind != schema["type"] {
		problems = append(problems, fmt.Sprintf("%v is not of type %v", value, schema["type"]))
	}
	return problems
}

func TestTheServerKeepsToItsOpenAPIFile(t *testing.T) {
	s := newServer(t, server.Config{}, nil)
	locked, small := newServer(t, server.Config{Token: "x"}, nil), newServer(t, server.Config{MaxBodyBytes: 1}, nil)
	closed := newServer(t, server.Config{}, nil)
	if err := closed.Close(); err != nil {
		t.Fatal(err)
	}
	d := document(decode(t, get(s, "/openapi.json").Body.Bytes()).(object))
	var described []string
	for path, operations := range d.at(object(d), "paths") {
		for method, operation := range operations.(object) {
			method = strings.ToUpper(method)
			described = append(described, method+" "+path)
			check := func(s *server.Server, request any, status int) {
				t.Helper()
				body, _ := json.Marshal(request)
				got := send(s, httptest.NewRequest(method, path, bytes.NewReader(body)))
				mediaType, _, _ := strings.Cut(got.Header().Get("Content-Type"), ";")
				schema := d.at(operation, "responses", strconv.Itoa(got.Code), "content", mediaType, "schema")
				if got.Code != status || schema == nil {
					t.Errorf("%s %s: got %d as %s, want a described %d", path, body, got.Code, mediaType, status)
				} else if mediaType == "application/json" {
					if problems := d.mismatches(schema, decode(t, got.Body.Bytes())); problems != nil {
						t.Errorf("%s: %q in %s", path, problems, got.Body)
					}
				}
			}
			content := d.at(operation, "requestBody", "content", "application/json")
			example, schema := d.at(content, "example"), d.at(content, "schema")
			if check(s, example, 200); content == nil {
				continue
			}
			if problems := d.mismatches(schema, example); problems != nil {
				t.Errorf("%s: %q in the example", path, problems)
			}
			check(locked, example, 401)
			check(small, example, 413)
			check(closed, example, 503)
			for name, value := range maps.Clone(example) {
				delete(example, name)
				check(s, example, map[bool]int{true: 400, false: 200}[slices.Contains(schema["required"].([]any), any(name))])
				example[name] = value
			}
		}
	}
	if routes := s.Routes(); !slices.Equal(slices.Sorted(slices.Values(routes)), slices.Sorted(slices.Values(described))) {
		t.Errorf("the server has %q, and the file %q", routes, described)
	}
}
