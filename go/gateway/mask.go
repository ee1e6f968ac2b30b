package gateway

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"io"
	"net/http"
	"slices"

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
)

// caller stands for a request's credentials. A header that the operator passes on may be the only one.
func (g *Gateway) caller(r *http.Request) string {
	if g.config.SingleUser { // whose login may be renewed at any time
		return ""
	}
	return service.Credentials(r, g.config.PassHeaders...)
}

// converse gives each caller placeholders of its own, so that none can test a guess against another's.
func (c *call) converse(engine service.Engine) (*piicrf.Conversation, error) {
	key := hmac.New(sha256.New, c.config.Key)
	io.WriteString(key, engine.Caller)
	return engine.NewConversation(piicrf.ConversationConfig{
		Options: engine.Options, Key: key.Sum(nil), Exact: true, Cache: engine.Cache, Caller: engine.Caller,
	})
}

// parse reads the request, and finds its texts.
func (c *call) parse() (request *chat.Request, bodyBytes int, err error) {
	body, err := c.service.ReadBody(c.client)
	if err != nil {
		return nil, 0, err
	}
	route := routes[c.target.route]
	options := chat.Options{
		PassFiles: c.config.PassFiles, Keyed: true, Note: c.config.Note && route.prompts, Memory: c.memory,
		Headers: slices.Clone(c.client.Header.Values(searchedHeader)),
	}
	err = c.service.RunWithoutModel(c.client, func() (err error) {
		if body, err = c.decompress(body); err != nil {
			return err
		}
		if request, err = chat.Parse(route.api, body, options); err != nil {
			return service.Refuse(http.StatusBadRequest, "%s", err)
		}
		return nil
	})
	return request, len(body), err
}

// mask reads the request and masks it.
func (c *call) mask() error {
	request, bodyBytes, err := c.parse()
	if err != nil {
		return err
	}
	weight, newBytes := bodyBytes/cachedDiscount, 0
	mask := func(ctx context.Context, engine service.Engine) (err error) {
		c.masked, err = request.Mask(ctx, func() (*piicrf.Conversation, error) { return c.converse(engine) })
		return err
	}
	err = c.service.Run(c.client, weight, func(ctx context.Context, engine service.Engine) error {
		conversation, err := c.converse(engine)
		if err != nil {
			return err
		}
		if newBytes = request.NewBytes(conversation); newBytes > littleText {
			return nil
		}
		return mask(ctx, engine)
	})
	if err == nil && c.masked == nil {
		err = c.service.Run(c.client, weight+newBytes, mask)
	}
	if err != nil {
		return err
	}
	c.stream = request.Stream
	c.filesLeftOut.Add(float64(c.masked.FilesLeftOut))
	entities := make([]piicrf.Entity, len(c.masked.Findings))
	for at, finding := range c.masked.Findings {
		entities[at] = finding.Entity
	}
	c.service.CountBytes(c.masked.TextBytes, entities)
	return nil
}
