package activity

import (
	_ "embed"
	"fmt"
	"html/template"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/piicrf/piicrf/go/internal/service"
	"github.com/tidwall/gjson"
)

//go:embed page.html
var source string

var pages = template.Must(template.New("").Funcs(template.FuncMap{"allowLines": allowLines}).Parse(source))

// Handler serves the list at /TOKEN/, and each request at /TOKEN/ID. The pages have no script, and load nothing.
func (l *Log) Handler(token string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		given, id, hasSlash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		if !service.SameToken(given, token) || !hasSlash {
			http.Error(w, "Open the whole address that piicrf-sidecar printed when it started.", http.StatusForbidden)
			return
		}
		requests := l.recent()
		at := slices.IndexFunc(requests, func(r *request) bool { return strconv.Itoa(r.ID) == id })
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		switch { // an error in writing means that the browser has gone
		case id == "":
			_ = pages.ExecuteTemplate(w, "list", map[string]any{"Requests": requests, "Ranked": ranked(requests)})
		case at >= 0:
			_ = pages.ExecuteTemplate(w, "request", requests[at])
		default:
			http.Error(w, "This request is no longer in memory.", http.StatusNotFound)
		}
	})
}

// section is a message, a tool or another top-level field of a request.
type section struct {
	Path, Kind string
	Fields     []field
	Marks      int
}

// field is a string, a number or another plain value.
type field struct {
	Path  string
	Parts []part
}

// part is plain text, or a placeholder as it was written.
type part struct {
	Text        string
	Placeholder *placeholder
}

var keyedName = regexp.MustCompile(`\[?([A-Z][A-Z0-9_]*_[0-9a-f]{8})\]?`)

// Sections cuts the request up for reading. Nothing of it is left out.
func (r *request) Sections() (sections []*section) {
	byName := map[string]*placeholder{}
	for _, p := range r.Placeholders {
		byName[p.Name] = p
	}
	add := func(path string, value gjson.Result) {
		s := &section{Path: path}
		if value.IsObject() {
			s.Kind = strings.Join(strings.Fields(value.Get("role").Str+" "+value.Get("type").Str+" "+value.Get("name").Str), ", ")
		}
		s.addFields("", value, byName)
		sections = append(sections, s)
	}
	gjson.Parse(r.Body).ForEach(func(key, value gjson.Result) bool {
		if !value.IsArray() || !value.Get("0").Exists() {
			add(key.Str, value)
			return true
		}
		for at, item := range value.Array() {
			add(fmt.Sprintf("%s[%d]", key.Str, at), item)
		}
		return true
	})
	for _, header := range r.Headers {
		add("header", gjson.Result{Type: gjson.String, Str: header})
	}
	return sections
}

func (s *section) addFields(path string, value gjson.Result, byName map[string]*placeholder) {
	before := len(s.Fields)
	if value.Type == gjson.JSON {
		value.ForEach(func(key, item gjson.Result) bool {
			if key.Type == gjson.String {
				s.addFields(strings.TrimPrefix(path+"."+key.Str, "."), item, byName)
			} else {
				s.addFields(fmt.Sprintf("%s[%d]", path, key.Int()), item, byName)
			}
			return true
		})
	}
	if len(s.Fields) > before {
		return
	}
	text := value.Raw
	if value.Type == gjson.String {
		text = value.Str
	}
	var parts []part
	position := 0
	for _, match := range keyedName.FindAllStringSubmatchIndex(text, -1) {
		if p := byName[text[match[2]:match[3]]]; p != nil {
			parts = append(parts, part{Text: text[position:match[0]]}, part{text[match[0]:match[1]], p})
			position = match[1]
			s.Marks++
		}
	}
	s.Fields = append(s.Fields, field{path, append(parts, part{Text: text[position:]})})
}

// maxAllowedLength is the longest value, in characters, that a policy file takes.
const maxAllowedLength = 256

// allowLines returns the lines of a policy file that leave a value alone, or nothing if there are none.
func allowLines(value string) string {
	if value == "" || utf8.RuneCountInString(value) > maxAllowedLength {
		return ""
	}
	var quoted strings.Builder
	for _, r := range value {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case unicode.IsControl(r):
			fmt.Fprintf(&quoted, `\u%04X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return "[allow]\nvalues = [\"" + quoted.String() + `"]`
}
