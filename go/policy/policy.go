// Package policy loads policies, which say what counts as personal data. Pass one to piicrf.WithPolicy.
package policy

import (
	"errors"
	"fmt"
	"os"
	"unicode/utf8"

	rules "github.com/piicrf/piicrf/go/internal/policy"
)

// The names of the built-in policies.
const (
	// Broad masks the bundle's types wherever they occur. It is the default.
	Broad = "broad"
	// Personal masks what points to a private person or opens an account.
	Personal = "personal"
)

// Policy is a built-in policy or a user's own. It never changes, and is safe for use from any number of goroutines.
type Policy rules.Policy

// Name returns a built-in policy's name, or the path that the policy was loaded from.
func (p *Policy) Name() string { return (*rules.Policy)(p).Name() }

// Builtin returns Broad or Personal. It never reads a file, so the name may come from a request.
func Builtin(name string) (*Policy, error) {
	switch name {
	case Broad:
		return (*Policy)(rules.Broad), nil
	case Personal:
		return (*Policy)(rules.Personal), nil
	}
	return nil, errors.New("unknown policy; choose from broad, personal")
}

// Load returns the built-in policy of that name, or else reads the TOML file at that path. The error for a
// bad file gives its line. docs/policies.md describes the file.
func Load(nameOrPath string) (*Policy, error) {
	if builtin, err := Builtin(nameOrPath); err == nil {
		return builtin, nil
	}
	source, err := os.ReadFile(nameOrPath)
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy: %w; name broad, personal or a TOML file", err)
	}
	if !utf8.Valid(source) {
		return nil, fmt.Errorf("the policy %s is not UTF-8; save it as UTF-8", nameOrPath)
	}
	parsed, err := rules.Parse(nameOrPath, string(source))
	return (*Policy)(parsed), err
}
