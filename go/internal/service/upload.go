package service

import (
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
)

// maxUploadedBytes is the memory for bodies that are still arriving, beyond one of the largest size.
const maxUploadedBytes = 64 << 20

// ReadBody reads a request's body, up to the limit. Only the bytes that have arrived count against the server,
// so a stalled upload keeps nobody waiting.
func (s *Service) ReadBody(r *http.Request) ([]byte, error) {
	limit := s.config.MaxBodyBytes
	if r.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	var body []byte
	s.queues.uploads.Add(1)
	defer func() {
		s.queues.uploads.Add(-1)
		s.queues.uploadedBytes.Add(-int64(len(body)))
	}()
	for {
		body = slices.Grow(body, 512)
		count, err := r.Body.Read(body[len(body):cap(body)])
		body = body[:len(body)+count]
		uploaded := s.queues.uploadedBytes.Add(int64(count))
		switch {
		case int64(len(body)) > limit:
			return nil, tooLarge(limit)
		case uploaded-limit > maxUploadedBytes && len(body) > shortBytes:
			return nil, Refuse(http.StatusTooManyRequests, "too many large bodies are arriving; try again shortly")
		case err == io.EOF:
			return body, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, Refuse(http.StatusRequestTimeout, "the body did not arrive in time")
		case err != nil:
			return nil, Refuse(http.StatusBadRequest, "the body broke off before its end")
		}
	}
}

func tooLarge(limit int64) error {
	return Refuse(http.StatusRequestEntityTooLarge, "the body is over %d bytes; split the text, or raise the server's limit", limit)
}
