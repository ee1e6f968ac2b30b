package server

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/codepoints"
	"github.com/piicrf/piicrf/go/internal/service"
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
	"PASSPORTID":       "US_PASSPORT",
	"PHONENUMBER":      "PHONE_NUMBER",
	"SSN":              "US_SSN",
	"TAXNUM":           "US_ITIN",
}

func presidioName(label string) string { return cmp.Or(presidioNames[label], label) }

// analyzerResult is Presidio's span. Its offsets are code points.
type analyzerResult struct {
	EntityType string  `json:"entity_type"`
	Start      int     `json:"start"`
	End        int     `json:"end"`
	Score      float64 `json:"score"`
}

type analyzeRequest struct {
	Text           *string  `json:"text"`
	Entities       []string `json:"entities"`
	ScoreThreshold *float64 `json:"score_threshold"`
	AllowList      []string `json:"allow_list"`
	AllowListMatch string   `json:"allow_list_match"`
	AdHoc          []any    `json:"ad_hoc_recognizers"`
}

// analyze is Presidio's POST /analyze. It ignores fields that only tune Presidio's own recognizers, and refuses
// those that ask for something more to be found, since a silent answer would pass for "none".
func (s *Server) analyze(ctx context.Context, d service.Engine, body []byte) (any, error) {
	var request analyzeRequest
	if err := parse(body, &request, false); err != nil {
		return nil, err
	}
	switch {
	case request.Text == nil:
		return nil, errNoText
	case len(request.AdHoc) > 0:
		return nil, badRequest(`"ad_hoc_recognizers" is not supported; remove it, and train the model on those types`)
	case request.AllowListMatch != "" && request.AllowListMatch != "exact":
		return nil, badRequest(`"allow_list_match" must be "exact"`)
	}
	types, err := typesCalled(request.Entities, d.Types())
	if err != nil {
		return nil, err
	}
	options := requestOptions{Threshold: request.ScoreThreshold, Types: types, Allow: request.AllowList}
	found, err := d.Detect(ctx, *request.Text, options.after(d.Options)...)
	if err != nil {
		return nil, err
	}
	s.service.Count(*request.Text, found)
	return analyzerResults(*request.Text, found, request.AllowList), nil
}

// typesCalled returns the model's types that go by these Presidio names, or nil for no names.
func typesCalled(names, known []string) ([]string, error) {
	byName := map[string][]string{}
	for _, label := range known {
		byName[presidioName(label)] = append(byName[presidioName(label)], label)
	}
	var types []string
	for at, name := range names {
		if byName[name] == nil {
			return nil, badRequest("entities[%d] is not one that this model finds; remove it. It finds %s",
				at, strings.Join(slices.Sorted(maps.Keys(byName)), ", "))
		}
		types = append(types, byName[name]...)
	}
	return types, nil
}

// analyzerResults joins the parts of a name or an address, which are one span to Presidio's clients,
// and so must also be allowed as one.
func analyzerResults(text string, found []piicrf.Entity, allowList []string) []analyzerResult {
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
	allowed := slices.Sorted(slices.Values(allowList))
	results, counter := []analyzerResult{}, codepoints.Counter{Text: text}
	for _, e := range joined {
		if _, skip := slices.BinarySearch(allowed, text[e.Start:e.End]); !skip {
			results = append(results, analyzerResult{e.Label, counter.Before(e.Start), counter.Before(e.End), e.Confidence})
		}
	}
	return results
}

func onlySpaces(gap string) bool { return gap != "" && strings.Trim(gap, " ") == "" }
