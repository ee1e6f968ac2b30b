package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/service"
	"github.com/piicrf/piicrf/go/internal/strictjson"
)

func badRequest(format string, args ...any) error {
	return service.Refuse(http.StatusBadRequest, format, args...)
}

// parse reads a body into a request struct. encoding/json's own messages quote the body, so none is passed on.
func parse(body []byte, request any, strict bool) error {
	// encoding/json would widen each invalid byte to U+FFFD, and so shift every later offset.
	if !utf8.Valid(body) {
		return badRequest("the body is not valid UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	if strict {
		decoder.DisallowUnknownFields()
	}
	var syntax *json.SyntaxError
	var mismatch *json.UnmarshalTypeError
	switch err := decoder.Decode(request); {
	case errors.As(err, &syntax):
		return badRequest("the body is not valid JSON at byte %d", syntax.Offset)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return badRequest("the body is not valid JSON: it ends too early")
	case errors.As(err, &mismatch) && mismatch.Field == "":
		return badRequest("the body must be a JSON object")
	case errors.As(err, &mismatch):
		field := mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:]
		return badRequest("%q has the wrong type: expected %s", field, jsonKind(mismatch.Type))
	case err != nil:
		return badRequest("the body has an unknown field; GET /openapi.json lists the fields")
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return badRequest("the body is not valid JSON: it goes on after the object")
	}
	if err := strictjson.Check(body, request); err != nil {
		return badRequest("%v", err)
	}
	return nil
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "an integer"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list"
	}
	return "an object"
}
