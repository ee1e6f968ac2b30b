package gateway

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/piicrf/piicrf/go/chat"
)

// The names of upstreams that also get requests without their name in the path.
const (
	Anthropic = "anthropic" // requests to Anthropic's API
	OpenAI    = "openai"    // all others
	ChatGPT   = "chatgpt"   // those of Codex with a ChatGPT login
)

// route is a path that the gateway forwards.
type route struct {
	method string
	api    chat.API
	// prompts is true if a model reads the request's system prompt.
	prompts bool
}

const modelRoute = "/models/{id}"

// routes has each path without /v1.
var routes = map[string]route{
	"/chat/completions":       {http.MethodPost, chat.Completions, true},
	"/responses":              {http.MethodPost, chat.Responses, true},
	"/responses/compact":      {http.MethodPost, chat.Responses, true},
	"/responses/input_tokens": {http.MethodPost, chat.Responses, true},
	"/alpha/search":           {http.MethodPost, chat.Responses, false},
	"/embeddings":             {http.MethodPost, chat.Embeddings, false},
	"/messages":               {http.MethodPost, chat.Messages, true},
	"/messages/count_tokens":  {http.MethodPost, chat.Messages, true},
	"/models":                 {method: http.MethodGet},
	modelRoute:                {method: http.MethodGet},
}

const notFound = "the gateway forwards only chat completions, responses, embeddings, messages and models, " +
	"to the providers that --upstream names; check the client's base URL"

var (
	upstreamName = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	// clientPath has what Azure's clients put first, the version, and the route.
	clientPath = regexp.MustCompile(`^(/openai(?:/deployments/\w[\w.-]*)?)?(/v1)?(/.+)$`)
	modelPath  = regexp.MustCompile(`^/models(/\w[\w.:@-]{0,127}){1,2}$`)
	// apiRoot matches the path of an upstream that routes follow directly, with no /v1 between.
	apiRoot = regexp.MustCompile(`(/v\d+\w*|/v1beta/openai|/deployments/[^/]+|/backend-api/codex)$`)
)

// upstreams are the providers by name. The one without a name gets all that no other does.
type upstreams map[string]*url.URL

// parseUpstreams never quotes an address, which may hold a password.
func parseUpstreams(unnamed string, named map[string]string) (parsed upstreams, err error) {
	parsed = upstreams{}
	if unnamed != "" || len(named) == 0 {
		parsed[""], err = parseUpstream(unnamed)
	}
	for name, address := range named {
		if !upstreamName.MatchString(name) || name == "v1" || routes["/"+name].method != "" {
			return nil, errors.New("an upstream's name must be a word in lower case that begins no route, such as openai")
		}
		if err == nil {
			parsed[name], err = parseUpstream(address)
		}
	}
	return parsed, err
}

func parseUpstream(address string) (*url.URL, error) {
	upstream, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || upstream.Scheme != "https" && upstream.Scheme != "http" || upstream.Host == "" ||
		upstream.User != nil || upstream.RawQuery != "" || upstream.Fragment != "" {
		return nil, errors.New("the upstream must be an address such as https://api.openai.com, without a user or a query")
	}
	return upstream, nil
}

// target is where one request goes.
type target struct {
	route   string // its key in routes
	address url.URL
}

// resolve returns nil for a request that the gateway does not forward.
func (u upstreams) resolve(r *http.Request) *target {
	path := r.URL.EscapedPath()
	name, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	var upstream *url.URL
	if name != "" && u[name] != nil {
		upstream, path = u[name], "/"+rest
	}
	parts := clientPath.FindStringSubmatch(path)
	if parts == nil {
		return nil
	}
	azure, version, path := parts[1], parts[2], parts[3]
	key := path
	if modelPath.MatchString(path) {
		key = modelRoute
	}
	route, known := routes[key]
	if upstream = cmp.Or(upstream, u.forRequest(r, route)); !known || upstream == nil {
		return nil
	}
	if apiRoot.MatchString(upstream.Path) {
		azure, version = "", ""
	} else if route.api == chat.Messages {
		version = "/v1" // some clients expect it in their base URL, and others add it
	}
	address := *upstream
	address.Path, address.RawPath, address.RawQuery = upstream.Path+azure+version+path, "", r.URL.RawQuery
	return &target{key, address}
}

func (u upstreams) forRequest(r *http.Request, route route) *url.URL {
	switch {
	case route.api == chat.Messages || r.Header.Get("Anthropic-Version") != "":
		return cmp.Or(u[Anthropic], u[""])
	case r.Header.Get("Chatgpt-Account-Id") != "":
		return cmp.Or(u[ChatGPT], u[OpenAI], u[""])
	}
	return cmp.Or(u[OpenAI], u[""])
}
