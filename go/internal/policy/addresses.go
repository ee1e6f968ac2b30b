package policy

import "slices"

// WithAddresses returns the policy with the built-in rules for IP and MAC addresses, which Broad lacks.
func (p *Policy) WithAddresses() *Policy {
	if p.personal {
		return p
	}
	wider := *p
	for _, r := range builtin().rules {
		if r.label == "IPADDRESS" || r.label == "MACADDRESS" {
			wider.rules, wider.labels = append(slices.Clip(wider.rules), r), append(slices.Clip(wider.labels), r.label)
		}
	}
	return &wider
}
