#!/usr/bin/env bash
# Runs the archive of `make dist` in a bare Debian root: as a user who is not root, on a read-only file system, with no
# variables set. It needs root, debootstrap and curl. ROOT is made if it does not exist, and is kept for the next run.
set -euo pipefail

fail() {
	echo "check-bare-root: $*" >&2
	exit 1
}

[[ $# == 2 && -f $1 ]] || fail "usage: $0 ARCHIVE ROOT; make dist writes the archive"
[[ $EUID == 0 ]] || fail "mounts and chroot need root; run this with sudo"
archive=$1 root=$2

# The mounts belong to this run alone, and end with it.
[[ ${PIICRF_OWN_MOUNTS-} ]] || PIICRF_OWN_MOUNTS=1 exec unshare --mount "$BASH" "$0" "$@"

if [[ ! -e $root ]]; then
	command -v debootstrap >/dev/null || fail "debootstrap is missing; run: apt install debootstrap"
	debootstrap --variant=minbase bookworm "$root"
fi
[[ -f $root/etc/debian_version && ! -e $root/debootstrap ]] || fail "$root is not a finished Debian root; name a new folder"

mount --bind "$root" "$root"
mount -o remount,bind,ro "$root"
mount -t proc -o ro proc "$root/proc"
mount -t tmpfs -o mode=755 tmpfs "$root/opt"
tar -C "$root/opt" -xzf "$archive"
mount -o remount,ro "$root/opt"

inside=(env -i "$(command -v chroot)" --userspec=65532:65532 --groups= "$root")
sidecar=/opt/piicrf/piicrf-sidecar bundle=/opt/piicrf/bundle
text="Write to marta@example.org today."
logs=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$logs"' EXIT

expect() { # what, the wanted part, what came
	[[ $3 == *"$2"* ]] || fail "$1: wanted '$2' in '$3'"
	echo "ok  $1"
}

await() { # the log, a message
	for _ in {1..600}; do
		grep -q "\"msg\":\"$2\"" "$1" && return
		kill -0 "$pid" 2>/dev/null || break
		sleep 0.2
	done
	fail "the log never says '$2': $(<"$1")"
}

start() { # a command and its flags; sets pid and url
	"${inside[@]}" "$sidecar" "$@" --bundle "$bundle" --listen 127.0.0.1:0 2>"$logs/$1" &
	pid=$!
	await "$logs/$1" serving
	url=http://$(sed -n 's/.*"address":"\([^"]*\)".*/\1/p' "$logs/$1")
	expect "$1 is ready" '"ok"' "$(call /readyz)"
	expect "$1 names its bundle" "piicrf_info{bundle=\"$bundle\"" "$(call /metrics)"
	kill -HUP "$pid"
	await "$logs/$1" reloaded
	echo "ok  $1 reloads"
}

call() { curl -sS --noproxy '*' --max-time 60 "$url$1" "${@:2}"; }

expect "the user is not root" "uid=65532 gid=65532 groups=65532" "$("${inside[@]}" /usr/bin/id)"
for folder in /tmp /opt; do
	expect "$folder is read-only" "Read-only file system" "$("${inside[@]}" /usr/bin/touch "$folder/file" 2>&1)"
done
expect "--version" "piicrf-sidecar " "$("${inside[@]}" "$sidecar" --version)"
expect "redact masks" "[EMAIL_1]" "$("${inside[@]}" "$sidecar" redact --bundle "$bundle" <<<"$text")"

start serve
expect "serve masks" '"[EMAIL_1]":"marta@example.org"' "$(call /v1/redact -d "{\"text\": \"$text\"}")"
serve_pid=$pid
start gateway --upstream "$url" # only its own routes are called
for pid in "$pid" "$serve_pid"; do
	kill -TERM "$pid"
	wait "$pid" || fail "SIGTERM gave status $?"
done
echo "ok  both end with status 0, on Debian $(<"$root/etc/debian_version")"
