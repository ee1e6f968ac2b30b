// Package strictjson refuses the JSON that encoding/json reads with a loss. Of two equal keys it keeps one, it
// matches keys in any letter case, and it turns half of a surrogate pair into U+FFFD.
package strictjson

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

// Check says why valid JSON would not be read exactly into target, whose fields have json tags.
// It passes over values that target has no field for. Its errors never quote the data.
func Check(data []byte, target any) error {
	return check(gjson.ParseBytes(data), reflect.TypeOf(target))
}

func check(value gjson.Result, t reflect.Type) (err error) {
	switch t.Kind() {
	case reflect.Pointer:
		return check(value, t.Elem())
	case reflect.String, reflect.Interface:
		return checkSurrogates(value.Raw)
	case reflect.Slice:
		value.ForEach(func(_, item gjson.Result) bool {
			err = check(item, t.Elem())
			return err == nil
		})
	case reflect.Map, reflect.Struct:
		seen := map[string]bool{}
		value.ForEach(func(key, item gjson.Result) bool {
			if seen[key.Str] {
				err = errors.New("a key is repeated; give each key once")
			} else {
				seen[key.Str], err = true, checkMember(key.Str, item, t)
			}
			return err == nil
		})
	}
	return err
}

func checkMember(key string, value gjson.Result, t reflect.Type) error {
	if t.Kind() == reflect.Map {
		return check(value, t.Elem())
	}
	for at := range t.NumField() {
		field := t.Field(at)
		switch name := field.Tag.Get("json"); {
		case field.Anonymous:
			if err := checkMember(key, value, field.Type); err != nil {
				return err
			}
		case key == name:
			return check(value, field.Type)
		case strings.EqualFold(key, name):
			return fmt.Errorf("a key differs from %q only in letter case; give that key once, in lower case", name)
		}
	}
	return nil
}

func checkSurrogates(raw string) error {
	for {
		at := strings.IndexByte(raw, '\\')
		if at < 0 {
			return nil
		}
		width := len(`\n`)
		if unit := escapedUnit(raw[at:]); utf16.IsSurrogate(unit) {
			if width = len(`\ud83d\ude00`); utf16.DecodeRune(unit, escapedUnit(raw[at+width/2:])) == unicode.ReplacementChar {
				return errors.New(`a string has half of a surrogate pair, such as a lone \ud83d; remove or complete it`)
			}
		}
		raw = raw[at+width:]
	}
}

// escapedUnit returns the UTF-16 unit of a \u escape at the start of raw, or 0 if there is none.
func escapedUnit(raw string) rune {
	if !strings.HasPrefix(raw, `\u`) {
		return 0
	}
	unit, _ := strconv.ParseUint(raw[2:6], 16, 16) // valid JSON has four digits here
	return rune(unit)
}
