package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	piicrf "github.com/piicrf/piicrf/go"
)

const (
	writeTimeout = 30 * time.Second
	// statusClientLeft is nginx's code for a request that its client gave up on. Only logs and metrics see it.
	statusClientLeft = 499
	maxDiscardBytes  = 16 << 20
)

// refusal is an error that the client is told about.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, format, args...)
}

func refusalFor(err error) *refusal {
	var known *refusal
	switch {
	case errors.As(err, &known):
		return known
	case errors.Is(err, piicrf.ErrOption):
		return &refusal{http.StatusBadRequest, err.Error()}
	case errors.Is(err, piicrf.ErrTooLong):
		return &refusal{http.StatusRequestEntityTooLarge, err.Error()}
	case errors.Is(err, context.DeadlineExceeded):
		return refuse(http.StatusServiceUnavailable, "the work ran out of time; try again, or send a shorter text")
	case errors.Is(err, context.Canceled):
		return refuse(statusClientLeft, "the request was cancelled")
	}
	return refuse(http.StatusInternalServerError, "detection failed; the server's log has the cause")
}

func (r *refusal) send(w http.ResponseWriter, request *http.Request) {
	if r.status == http.StatusTooManyRequests || r.status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	if request.ContentLength != 0 {
		// The body may never be read to its end, and the rest of it must not pass for the next request.
		w.Header().Set("Connection", "close")
	}
	// Many clients read no answer until they have sent the whole body, and would see only a broken pipe.
	// So answer first, then let the rest arrive. Each step is a courtesy that the connection may not allow.
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex()
	_ = writeJSON(w, r.status, map[string]string{"error": r.message})
	if request.Header.Get("Expect") == "" && control.Flush() == nil {
		_, _ = io.CopyN(io.Discard, request.Body, maxDiscardBytes)
	}
}

func writeJSON(w http.ResponseWriter, status int, value any) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	write(w, status, body.Bytes())
	return nil
}

func write(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // not every writer has deadlines
	w.WriteHeader(status)
	_, _ = w.Write(body) // a failure means that the client has gone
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
