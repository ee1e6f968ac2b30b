package gateway

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/piicrf/piicrf/go/internal/service"
)

const (
	// maxZstdWindow is the largest that RFC 9659 lets an HTTP body use.
	maxZstdWindow = 8 << 20
	// maxInflatedBytes is the room for decompressed bodies that wait for their answers, beyond one of the largest size.
	// They cost a client almost nothing to send, so nothing else bounds them.
	maxInflatedBytes = 32 << 20
)

// decompress measures a body before it gives it any memory.
func (c *call) decompress(body []byte) ([]byte, error) {
	encoding := strings.ToLower(strings.Join(c.client.Header.Values("Content-Encoding"), ","))
	if encoding == "" || encoding == "identity" {
		return body, nil
	}
	limit := c.config.MaxBodyBytes
	size, err := inflate(io.Discard, body, encoding, limit+1)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, service.Refuse(http.StatusRequestEntityTooLarge,
			"the body is over %d bytes once decompressed; send less, or raise the gateway's limit", limit)
	}
	if c.inflated = size; c.inflatedBytes.Add(size) > limit+maxInflatedBytes {
		c.releaseInflated()
		return nil, service.Refuse(http.StatusTooManyRequests, "too many large compressed bodies are waiting; try again shortly")
	}
	inflated := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = inflate(inflated, body, encoding, size)
	return inflated.Bytes(), err
}

func (c *call) releaseInflated() {
	c.inflatedBytes.Add(-c.inflated)
	c.inflated = 0
}

func inflate(to io.Writer, body []byte, encoding string, limit int64) (size int64, err error) {
	var reader io.Reader
	switch encoding {
	case "gzip":
		reader, err = gzip.NewReader(bytes.NewReader(body))
	case "zstd":
		var decoder *zstd.Decoder
		decoder, err = zstd.NewReader(bytes.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if reader = decoder; err == nil {
			defer decoder.Close()
		}
	default:
		return 0, service.Refuse(http.StatusUnsupportedMediaType, "send the body uncompressed, or with gzip or zstd")
	}
	if err == nil {
		size, err = io.Copy(to, io.LimitReader(reader, limit))
	}
	if err != nil {
		return 0, service.Refuse(http.StatusBadRequest, "the body cannot be decompressed as its Content-Encoding says")
	}
	return size, nil
}
