package fingerprints

import (
	"os"
	"strings"
	"testing"
)

func open(t *testing.T, path, key string) *File {
	t.Helper()
	file, err := Open(path, []byte(key))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestALaterProcessRecognisesAValueThatTheFileDoesNotHold(t *testing.T) {
	path := t.TempDir() + "/file"
	open(t, path, "key").Add("PASSWORD", "plum tart 9")
	const text = `Use plum tart 9, "a\nplum tart 9", but not xplum tart 9 or plum tart`
	found := open(t, path, "key").Find(text)
	if len(found) != 2 || found[0].Start != 4 || found[1].Label != "PASSWORD" || text[found[1].Start:found[1].End] != "plum tart 9" {
		t.Errorf("got %v", found)
	}
	if found := open(t, path, "other").Find(text); found != nil {
		t.Errorf("with another key: got %v", found)
	}
	content, _ := os.ReadFile(path)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || strings.Contains(string(content), "plum") {
		t.Errorf("got %q, %v, %v", content, info, err)
	}
}

func TestTheFileKeepsItsNewestLinesAndSurvivesBrokenOnes(t *testing.T) {
	path := t.TempDir() + "/file"
	open(t, path, "key").Add("X", "oldest")
	oldest, _ := os.ReadFile(path)
	if err := os.WriteFile(path, append(oldest, strings.Repeat("X -3 1 1\nX 9\n", kept)...), 0o600); err != nil {
		t.Fatal(err)
	}
	file := open(t, path, "key")
	file.Add("X", "newest")
	content, _ := os.ReadFile(path)
	if found := open(t, path, "key").Find("oldest newest"); len(found) != 1 || found[0].Text != "newest" || strings.Count(string(content), "\n") > kept {
		t.Errorf("got %v from %d bytes", found, len(content))
	}
}
