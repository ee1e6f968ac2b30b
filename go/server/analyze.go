package server

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/service"
	"github.com/piicrf/piicrf/go/internal/text/codepoints"
)

const person, location = "PERSON", "LOCATION"

// presidioNames gives Presidio's name for each type that has one. Any other type keeps its own.
var presidioNames = map[string]string{
	"FIRSTNAME": person, "SURNAME": person,
	"BUILDINGNUM": location, "STREET": location, "CITY": location,
	"STATE": location, "ZIP": location, "COUNTRY": location,
	"COMPANYNAME":      "ORGANIZATION",
	"CREDITCARDNUMBER": "CREDIT_CARD",
	"DATEOFBIRTH":      "DATE_TIME",
	"DRIVERLICENSENUM": "US_DRIVER_LICENSE",
	"EMAIL":            "EMAIL_ADDRESS",
	"IBAN":             "IBAN_CODE",
	"IPADDRESS":        "IP_ADDRESS",
	"MACADDRESS":       "MAC_ADDRESS",
	"PASSPORTID":       "US_PASSPORT",
	"PHONENUMBER":      "PHONE_NUMBER",
	"SSN":              "US_SSN",
	"TAXNUM":           "US_ITIN",
}

func presidioName(label string) string { return cmp.Or(presidioNames[label], label) }

// analyzerResult is Presidio's span. Its offsets are code points, or UTF-16 units.
type analyzerResult struct {
	EntityType string  `json:"entity_type"`
	Start      int     `json:"start"`
	End        int     `json:"end"`
	Score      float64 `json:"score"`
}

type analyzeRequest struct {
	Text           any      `json:"text"` // a string, or a list of them
	Entities       []string `json:"entities"`
	ScoreThreshold *float64 `json:"score_threshold"`
	AllowList      []string `json:"allow_list"`
	AllowListMatch string   `json:"allow_list_match"`
	AdHoc          []any    `json:"ad_hoc_recognizers"`
}

func (r analyzeRequest) texts() (texts []string, valid bool) {
	items, isList := r.Text.([]any)
	if !isList {
		items = []any{r.Text}
	}
	for _, item := range items {
		text, isString := item.(string)
		if !isString {
			return nil, false
		}
		texts = append(texts, text)
	}
	return texts, len(texts) > 0 && len(texts) <= maxBatchTexts
}

// analyze is Presidio's POST /analyze. It ignores fields that only tune Presidio's own recognizers, and refuses
// those that ask for something more to be found, since a silent answer would pass for "none".
func (s *Server) analyze(ctx context.Context, engine service.Engine, body []byte) (any, error) {
	var request analyzeRequest
	if err := parse(body, &request, false); err != nil {
		return nil, err
	}
	texts, valid := request.texts()
	switch {
	case !valid:
		return nil, badRequest(`"text" is required, and must be a string or a list of 1 to %d strings`, maxBatchTexts)
	case len(request.AdHoc) > 0:
		return nil, badRequest(`"ad_hoc_recognizers" is not supported; remove it, and give the server those patterns with --policy`)
	case request.AllowListMatch != "" && request.AllowListMatch != "exact":
		return nil, badRequest(`"allow_list_match" must be "exact"`)
	}
	types, err := s.typesCalled(request.Entities, engine)
	if err != nil {
		return nil, err
	}
	options := requestOptions{Threshold: request.ScoreThreshold, Types: types, Allow: request.AllowList}
	conversation, err := options.converse(engine, nil)
	if err != nil {
		return nil, err
	}
	results, allowed := make([][]analyzerResult, len(texts)), slices.Sorted(slices.Values(request.AllowList))
	for at, text := range texts {
		found, err := conversation.Detect(ctx, text)
		if err != nil {
			return nil, err
		}
		s.service.Count(text, found)
		results[at] = s.analyzerResults(text, found, allowed)
	}
	if _, isList := request.Text.([]any); isList {
		return results, nil
	}
	return results[0], nil
}

// supportedEntities is Presidio's GET /supportedentities.
func (s *Server) supportedEntities(w http.ResponseWriter, r *http.Request) error {
	var names []string
	err := s.service.Run(r, 0, func(_ context.Context, engine service.Engine) error {
		names = slices.Sorted(maps.Keys(typesByName(engine)))
		return nil
	})
	if err != nil {
		return err
	}
	return service.WriteJSON(w, http.StatusOK, names)
}

func typesByName(engine service.Engine) map[string][]string {
	byName := map[string][]string{}
	for _, label := range engine.KnownTypes() {
		byName[presidioName(label)] = append(byName[presidioName(label)], label)
	}
	return byName
}

// typesCalled returns the types that go by these Presidio names, or nil for no names.
// As in Presidio, a request in which every name is unknown is always refused.
func (s *Server) typesCalled(names []string, engine service.Engine) (types []string, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	byName := typesByName(engine)
	var unknown []int
	for at, name := range names {
		if types = append(types, byName[name]...); byName[name] == nil {
			unknown = append(unknown, at)
		}
	}
	switch {
	case unknown == nil:
	case s.config.PresidioSkipUnknown && types != nil:
		s.service.Logger().Warn("passed over entities that this server does not find", "count", len(unknown), "first_index", unknown[0])
	default:
		return nil, badRequest("entities[%d] is not one that this server finds; remove it. It finds %s",
			unknown[0], strings.Join(slices.Sorted(maps.Keys(byName)), ", "))
	}
	return types, nil
}

// analyzerResults joins the parts of a name or an address, which are one span to Presidio's clients,
// and so must also be allowed as one.
func (s *Server) analyzerResults(text string, found []piicrf.Entity, sortedAllowList []string) []analyzerResult {
	var joined []piicrf.Entity
	for _, entity := range found {
		entity.Label = presidioName(entity.Label)
		if last := len(joined) - 1; last >= 0 && (entity.Label == person || entity.Label == location) &&
			joined[last].Label == entity.Label && onlySpaces(text[joined[last].End:entity.Start]) {
			joined[last].End, joined[last].Confidence = entity.End, max(joined[last].Confidence, entity.Confidence)
		} else {
			joined = append(joined, entity)
		}
	}
	results, counter := []analyzerResult{}, codepoints.Counter{Text: text, UTF16: s.config.PresidioUTF16}
	for _, e := range joined {
		if _, skip := slices.BinarySearch(sortedAllowList, text[e.Start:e.End]); !skip {
			results = append(results, analyzerResult{e.Label, counter.Before(e.Start), counter.Before(e.End), e.Confidence})
		}
	}
	return results
}

func onlySpaces(gap string) bool { return gap != "" && strings.Trim(gap, " ") == "" }
