// Package rules finds values by pattern, and judges what a policy masks.
package rules

// Policy says what counts as personal data.
type Policy struct{ name string }

// Builtin returns the policy "broad" or "personal".
func Builtin(name string) *Policy { return &Policy{name} }

// Name returns the policy's name.
func (p *Policy) Name() string { return p.name }

// LeavesOut reports whether the policy never masks a type.
func (p *Policy) LeavesOut(label string) bool {
	return p.name == "personal" && (label == "COUNTRY" || label == "STATE" || label == "COMPANYNAME")
}
