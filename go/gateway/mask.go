package gateway

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/zstd"
	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/chat"
	"github.com/piicrf/piicrf/go/internal/service"
)

const (
	// A request queues by the text that the model must read, and by this fraction of its whole body, for its memory.
	// So a short turn on a long history does not wait behind a long first request.
	cachedDiscount = 256
	// littleText, in bytes, is masked at once, in the queue in which it was measured.
	littleText = 4 << 10
	// maxZstdWindow is the largest that RFC 9659 lets an HTTP body use.
	maxZstdWindow = 8 << 20
)

// mask reads a request and masks it. It also says whether a stream was asked for.
func (g *Gateway) mask(r *http.Request, api chat.API) (masked *chat.Masked, stream bool, err error) {
	body, err := g.service.ReadBody(r)
	if err != nil {
		return nil, false, err
	}
	var request *chat.Request
	err = g.service.RunWithoutModel(r, func() (err error) {
		if body, err = decompress(body, r.Header.Values("Content-Encoding"), g.config.MaxBodyBytes); err != nil {
			return err
		}
		if request, err = chat.Parse(api, body, chat.Options{PassFiles: g.config.PassFiles, Keyed: g.config.Key != nil}); err != nil {
			return service.Refuse(http.StatusBadRequest, "%s", err)
		}
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	weight, newBytes := len(body)/cachedDiscount, 0
	mask := func(ctx context.Context, engine service.Engine) (err error) {
		masked, err = request.Mask(ctx, func() (*piicrf.Conversation, error) { return engine.Converse(g.config.Key) })
		return err
	}
	err = g.service.Run(r, weight, func(ctx context.Context, engine service.Engine) error {
		conversation, err := engine.Converse(g.config.Key)
		if err != nil {
			return err
		}
		if newBytes = request.NewBytes(conversation); newBytes > littleText {
			return nil
		}
		return mask(ctx, engine)
	})
	if err == nil && masked == nil {
		err = g.service.Run(r, weight+newBytes, mask)
	}
	if err != nil {
		return nil, false, err
	}
	for _, redaction := range masked.Redactions {
		g.service.Count(redaction.Text, redaction.Entities)
	}
	masked.Redactions = nil // a stream may last for minutes
	return masked, request.Stream, nil
}

func decompress(body []byte, encodings []string, limit int64) ([]byte, error) {
	var reader io.Reader
	var err error
	switch strings.ToLower(strings.Join(encodings, ",")) {
	case "", "identity":
		return body, nil
	case "gzip":
		reader, err = gzip.NewReader(bytes.NewReader(body))
	case "zstd":
		var decoder *zstd.Decoder
		decoder, err = zstd.NewReader(bytes.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if reader = decoder; err == nil {
			defer decoder.Close()
		}
	default:
		return nil, service.Refuse(http.StatusUnsupportedMediaType, "send the body uncompressed, or with gzip or zstd")
	}
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(reader, limit+1))
	}
	if err != nil {
		return nil, service.Refuse(http.StatusBadRequest, "the body cannot be decompressed as its Content-Encoding says")
	}
	if int64(len(body)) > limit {
		return nil, service.Refuse(http.StatusRequestEntityTooLarge,
			"the body is over %d bytes once decompressed; send less, or raise the gateway's limit", limit)
	}
	return body, nil
}
