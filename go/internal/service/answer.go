package service

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	piicrf "github.com/piicrf/piicrf/go"
)

const (
	writeTimeout = 30 * time.Second
	// statusClientLeft is nginx's code for a request that its client gave up on. Only logs and metrics see it.
	statusClientLeft = 499
	maxDiscardBytes  = 16 << 20
)

// Refusal is an error that the client is told about.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Refuse returns a Refusal with a formatted message.
func Refuse(status int, format string, args ...any) *Refusal {
	return &Refusal{status, fmt.Sprintf(format, args...)}
}

func refusalFor(err error) *Refusal {
	var known *Refusal
	switch {
	case errors.As(err, &known):
		return known
	case errors.Is(err, piicrf.ErrOption):
		return &Refusal{http.StatusBadRequest, err.Error()}
	case errors.Is(err, piicrf.ErrTooLong):
		return &Refusal{http.StatusRequestEntityTooLarge, err.Error()}
	case errors.Is(err, context.DeadlineExceeded):
		return Refuse(http.StatusServiceUnavailable, "the work ran out of time; try again, or send a shorter text")
	case errors.Is(err, context.Canceled):
		return Refuse(statusClientLeft, "the request was cancelled")
	}
	return Refuse(http.StatusInternalServerError, "detection failed; the server's log has the cause")
}

// Failure returns what a client is told of a handler's error. It is empty for nil, and if the client has left.
func Failure(err error) string {
	if err == nil || refusalFor(err).Status == statusClientLeft {
		return ""
	}
	return refusalFor(err).Message
}

func (s *Service) refuse(w http.ResponseWriter, request *http.Request, r *Refusal) {
	var body any = map[string]string{"error": r.Message}
	if s.config.ErrorBody != nil {
		body = s.config.ErrorBody(request, r)
	}
	if r.Status == http.StatusTooManyRequests || r.Status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	} else if r.Status < http.StatusInternalServerError && r.Status != http.StatusRequestTimeout {
		w.Header().Set("X-Should-Retry", "false") // the providers' clients read this
	}
	if request.ContentLength != 0 {
		// The body may never be read to its end, and the rest of it must not pass for the next request.
		w.Header().Set("Connection", "close")
	}
	// Many clients read no answer until they have sent the whole body, and would see only a broken pipe.
	// So answer first, then let the rest arrive. Each step is a courtesy that the connection may not allow.
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex()
	_ = WriteJSON(w, r.Status, body)
	if request.Header.Get("Expect") == "" && control.Flush() == nil {
		_, _ = io.CopyN(io.Discard, request.Body, maxDiscardBytes)
	}
}

// WriteJSON answers with a value as JSON.
func WriteJSON(w http.ResponseWriter, status int, value any) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	Write(w, status, body.Bytes())
	return nil
}

// Write answers with a body that is JSON already.
func Write(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // not every writer has deadlines
	w.WriteHeader(status)
	_, _ = w.Write(body) // a failure means that the client has gone
}
