package piicrf

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
)

// CheckModel checks that the file at ModelPath still has the hash that it had in LoadBundle.
// A runtime calls it before it loads the file again.
func (b *Bundle) CheckModel() error {
	digest, err := hashFile(os.DirFS(filepath.Clean(b.dir)), modelFile)
	if err == nil && hex.EncodeToString(digest[:]) != b.manifest.Files[modelFile] {
		return fmt.Errorf("%s has changed since the bundle was loaded; load the bundle again", b.ModelPath())
	}
	return err
}
