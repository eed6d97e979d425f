#!/bin/bash
# Usage: build-image.sh REPOSITORY SCRATCH        (as root)
#
# Builds the Dockerfile with buildah, with no engine and no registry. The golang base
# image is replaced by a stand-in that has a shell, and this machine's Go and its caches.
# Leaves the image's settings in SCRATCH/image.json, and prints the path of its files.
set -euo pipefail
repository=$1 scratch=$2

export BUILDAH_ISOLATION=chroot
b() { buildah --root "$scratch/store" --runroot "$scratch/run" --storage-driver vfs "$@"; }

base=$scratch/base
mkdir -p "$base"/{bin,tmp}
cp -L /bin/sh "$base/bin/"
ldd /bin/sh | grep -o '/[^ ]*' | xargs cp -L --parents -t "$base" /etc/ssl/certs/ca-certificates.crt
container=$(b from scratch)
b copy -q "$container" "$base" /
b config --env PATH=/usr/local/go/bin:/bin --env GOPATH=/go --env GOCACHE=/gocache \
	--env GOTOOLCHAIN=local --env GOPROXY=off "$container"
b commit -q --rm "$container" "$(grep -m1 -oE '[a-z./]*golang:[^ @]+' "$repository/Dockerfile")" >/dev/null

go -C "$repository" mod download
b build --pull-never --format docker -t pinchpoint \
	-v "$(go env GOROOT):/usr/local/go:ro" \
	-v "$(go env GOMODCACHE):/go/pkg/mod:ro" \
	-v "$(go env GOCACHE):/gocache" "$repository" >&2

b inspect --type image pinchpoint >"$scratch/image.json"
b mount "$(b from --pull-never pinchpoint)"
