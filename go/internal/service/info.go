package service

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/policy"
	"github.com/prometheus/client_golang/prometheus"
)

// Version is the release. A test holds it equal to the one in pyproject.toml.
const Version = "0.2.0"

// newInfo makes a generation's piicrf_info. A reload keeps the paths, so only the hashes show what it changed.
func newInfo(origin piicrf.Origin, policySHA256 string) (prometheus.Metric, error) {
	description := prometheus.NewDesc("piicrf_info", "The release, and the bundle and policy in use. Always 1.",
		[]string{"version", "bundle", "model_sha256", "policy", "policy_sha256"}, nil)
	label := func(path string) string { return strings.ToValidUTF8(path, "\ufffd") }
	return prometheus.NewConstMetric(description, prometheus.GaugeValue, 1,
		Version, label(origin.Bundle), origin.ModelSHA256, label(origin.Policy), policySHA256)
}

// hashPolicy is empty for a built-in policy, and for a pipe, which cannot be read twice.
func hashPolicy(name string) string {
	if _, err := policy.Builtin(name); err == nil {
		return ""
	}
	if file, err := os.Stat(name); err != nil || !file.Mode().IsRegular() {
		return ""
	}
	source, err := os.ReadFile(name)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(source))
}

// Describe declares nothing, which lets Collect give whatever is current.
func (l *loaded) Describe(chan<- *prometheus.Desc) {}

// Collect gives the current generation's piicrf_info, so a scrape never sees two of them.
func (l *loaded) Collect(metrics chan<- prometheus.Metric) {
	if current, err := l.acquire(); err == nil {
		defer current.users.Done()
		metrics <- current.info
	}
}
