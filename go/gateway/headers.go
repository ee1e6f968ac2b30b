package gateway

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/piicrf/piicrf/go/internal/service"
)

// searchedHeader holds JSON with the paths of Codex's folders.
const searchedHeader = "X-Codex-Turn-Metadata"

// Other headers and a query are not searched, and may name the user, so only these are forwarded.
var (
	passedHeaders = regexp.MustCompile(`^(Authorization|(X-)?Api-Key|Accept|User-Agent|Idempotency-Key|X-App|Originator|` +
		`Version|X-Client-Request-Id|Chatgpt-Account-Id|(X-|X-Opencode-)?Session-Id|Thread-Id|X-Session-Affinity|` +
		`X-Claude-Code-(Session|Agent|Parent-Agent)-Id|X-Openai-Subagent|` +
		`(Anthropic|Openai|X-Stainless|X-Codex|X-Openai-Internal)-.*)$`)
	passedQuery = regexp.MustCompile(`^(|beta=true|limit=\d{1,4}|(api-version|client_version|after_id|before_id)=[\w.-]{1,64})$`)
)

// connectionHeaders describe the provider's connection or its address, and so not the answer that the client gets.
var connectionHeaders = []string{"Alt-Svc", "Connection", "Keep-Alive", "Trailer", "Transfer-Encoding", "Upgrade", "Content-Length"}

func checkQuery(query string) error {
	for _, parameter := range strings.Split(query, "&") {
		if !passedQuery.MatchString(parameter) {
			return service.Refuse(http.StatusBadRequest, "the query cannot be searched for personal data; send only beta or api-version in it")
		}
	}
	return nil
}

// requestHeader keeps nothing of the client's headers but the listed ones.
func (c *call) requestHeader() http.Header {
	header := http.Header{"User-Agent": {""}} // or Go would send its own
	for name, values := range c.client.Header {
		asked := slices.ContainsFunc(c.config.PassHeaders, func(passed string) bool { return strings.EqualFold(passed, name) })
		if asked || passedHeaders.MatchString(name) {
			header[name] = values
		}
	}
	header[searchedHeader] = c.masked.Headers
	if c.masked.Body != nil {
		header.Set("Content-Type", "application/json")
	}
	return header
}

func copyAnswerHeader(to, from http.Header) {
	for name, values := range from {
		if !slices.Contains(connectionHeaders, name) {
			to[name] = values
		}
	}
}
