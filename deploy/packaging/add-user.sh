#!/bin/sh
# This runs before unpacking, since the flags file belongs to the group.
set -e

getent group pinchpoint >/dev/null || groupadd --system pinchpoint
getent passwd pinchpoint >/dev/null ||
	useradd --system --gid pinchpoint --no-create-home --home-dir /nonexistent --shell /usr/sbin/nologin pinchpoint
