#!/bin/bash
# Usage: test/install-vm.sh
#
# Installs QEMU, and unpacks Debian 12's kernel for it. The kernel is not installed, so
# this machine boots as before.
set -euo pipefail

tools=${PINCHPOINT_TEST_TOOLS:-/opt/pinchpoint-test}
kernel=$tools/linux6.1

as_root() {
	if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi
}

if [[ $(uname -m) != x86_64 ]] || ! grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
	echo "This is not Debian 12 on amd64, so the tests in a virtual machine are skipped." >&2
	exit 0
fi

"$(dirname "$0")/install.sh" qemu-system-x86 qemu-system-common busybox-static cpio
[[ ! -d $kernel ]] || exit 0

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# Lists of our own, because a mirror drops the kernel that older ones name.
mkdir -p lists/partial
apt=(-qq -o Dir::State::Lists="$scratch/lists" -o Dir::Cache="$scratch" -o APT::Sandbox::User=root)
apt-get "${apt[@]}" update
# Backports have a newer kernel under the same name.
package=$(apt-cache "${apt[@]}" show linux-image-cloud-amd64 | grep -oP '^Depends: \Klinux-image-6\.1\.\S+' | sort -V | tail -n 1)
echo "Unpacking $package in $kernel"
apt-get "${apt[@]}" download "$package"
dpkg-deb --extract ./*.deb root
as_root mkdir -p "$tools"
as_root mv root "$kernel"
