//go:build unix

package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/piicrf/piicrf/go/internal/service"
	"github.com/piicrf/piicrf/go/internal/testbed"
)

func TestVersionIsThePythonPackages(t *testing.T) {
	project := regexp.MustCompile(`(?m)^version = "(.+)"$`).FindSubmatch(testbed.Read(t, "../../..", "pyproject.toml"))
	got, err := command(t, nil, "--version").Output()
	if want := fmt.Sprintf("piicrf-sidecar %s\n", project[1]); err != nil || string(got) != want {
		t.Errorf("got %q and %v, want %q; change service.Version together with pyproject.toml", got, err, want)
	}
}

// wantInfo wants these labels on the only piicrf_info.
func (s *sidecar) wantInfo(bundle string, model []byte, policy, policyHash string) {
	s.t.Helper()
	got := regexp.MustCompile(`(?m)^piicrf_info.*`).FindAllString(s.call("GET", "/metrics", nil, ""), -1)
	want := fmt.Sprintf(`piicrf_info{bundle=%q,model_sha256="%x",policy=%q,policy_sha256=%q,version=%q} 1`,
		bundle, sha256.Sum256(model), policy, policyHash, service.Version)
	if !slices.Equal(got, []string{want}) {
		s.t.Errorf("got %s, want %s", got, want)
	}
}

func TestInfoFollowsReloadsThatSucceed(t *testing.T) {
	provider := httptest.NewServer(http.NotFoundHandler())
	defer provider.Close()
	for _, name := range []string{"serve", "gateway"} {
		t.Run(name, func(t *testing.T) {
			dir := testbed.Copy(t, tinyBundle)
			policy := filepath.Join(dir, "policy.toml")
			write := func(source string) string {
				testbed.Write(t, dir, "policy.toml", []byte(source))
				return fmt.Sprintf("%x", sha256.Sum256([]byte(source)))
			}
			first, firstHash := testbed.Read(t, dir, "model.onnx"), write(`base = "broad"`)
			s := startCommand(t, name, dir, "PIICRF_POLICY="+policy, "PIICRF_UPSTREAM="+provider.URL)
			s.wantInfo(dir, first, policy, firstHash)

			// The same graph with another doc_string, which is field 6 of an ONNX model.
			second, secondHash := slices.Concat(first, []byte("\x32\x02v2")), write(`base = "personal"`)
			testbed.Write(t, dir, "model.onnx", second)
			s.signal(syscall.SIGHUP)
			s.await("reload failed")
			s.wantInfo(dir, first, policy, firstHash)

			testbed.Rehash(t, dir)
			s.signal(syscall.SIGHUP)
			s.await("reloaded")
			s.wantInfo(dir, second, policy, secondHash)
		})
	}
}

func TestInfoTakesABuiltInPolicyAndAPathThatIsNotUTF8(t *testing.T) {
	parent := t.TempDir()
	if err := os.Symlink(testbed.Copy(t, tinyBundle), parent+"/caf\xe9"); err != nil {
		t.Skip("this file system takes only UTF-8 names")
	}
	start(t, parent+"/caf\xe9").wantInfo(parent+"/caf\ufffd", testbed.Read(t, tinyBundle, "model.onnx"), "broad", "")
}
