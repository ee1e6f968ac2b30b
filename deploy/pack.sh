#!/usr/bin/env bash
# Writes the archive of `make dist`. Run it from the clone's top: pack.sh SIDECAR RUNTIME NOTICES BUNDLE ARCHIVE
# NOTICES is the folder of the onnxruntime wheel that RUNTIME was copied from.
set -euo pipefail
sidecar=$1 runtime=$2 notices=$3 bundle=$4 archive=$5

# The hashes and the self-test, with the sidecar's own messages.
env -i "$sidecar" detect --bundle "$bundle" </dev/null >/dev/null

mkdir -p "$(dirname "$archive")"
draft=$(mktemp -d "$(dirname "$archive")/.draft.XXXXXX")
trap 'rm -rf "$draft"' EXIT
top=$draft/piicrf
mkdir -p "$top/bundle" "$top/licenses/onnxruntime" "$top/licenses/go"

cp "$sidecar" "$runtime" "$top"
# By name, since other files in the folder, such as an allow-list, may hold personal data.
cp "$bundle"/{manifest.json,model.onnx,tokenizer.json,label_mappings.json,crf_transitions.json} "$top/bundle"
if [[ -f $bundle/README.md ]]; then
	cp "$bundle/README.md" "$top/bundle"
fi

cp "$notices"/{LICENSE,ThirdPartyNotices.txt} "$top/licenses/onnxruntime"
# Some distributions keep Go's own licence elsewhere.
cp "$(go env GOROOT)/LICENSE" "$top/licenses/go" || echo "Add Go's licence before you pass the archive on." >&2
go -C go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/piicrf-sidecar |
	sort -u | while read -r module folder; do
	mkdir -p "$top/licenses/$module"
	find "$folder" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'notice*' -o -iname 'copying*' \) \
		-exec cp {} "$top/licenses/$module" \;
done

chmod -R u=rwX,go=rX "$top" # any user can run it, whatever the umask was
tar -C "$draft" --owner=0 --group=0 --numeric-owner -czf "$draft/archive" piicrf
mv "$draft/archive" "$archive"
echo "Wrote $archive"
