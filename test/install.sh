#!/bin/bash
# Usage: test/install.sh [DEBIAN_PACKAGE...]
#
# Installs what the tests need, and the packages given. The tests start private
# servers, so this neither starts the system's nor leaves new ones enabled.
set -euo pipefail

tools=${PINCHPOINT_TEST_TOOLS:-/opt/pinchpoint-test}
policy=/usr/sbin/policy-rc.d
wanted=/etc/systemd/system/multi-user.target.wants

packages=(
	nginx libnginx-mod-http-lua postgresql pgbouncer php-fpm php-pgsql
	prometheus prometheus-blackbox-exporter systemd dbus libnss-systemd
	prometheus-process-exporter prometheus-node-exporter prometheus-postgres-exporter mtail time
	iproute2 procps util-linux wrk logrotate nftables curl ca-certificates openssl
	chromium fonts-dejavu-core buildah python3 gcc libc6-dev "$@"
)
command -v javac >/dev/null || packages+=(default-jdk-headless)
command -v node >/dev/null || packages+=(nodejs)

# Folders under $tools, and the conda-forge package in each.
environments=(
	postgresql12:postgresql=12
	postgresql18:postgresql=18
	mongodb6:mongodb=6
	mongodb7:mongodb=7
	mongodb8:mongodb=8
	golangci-lint:golangci-lint=2.12.2
)

as_root() {
	if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi
}

enabled_servers() {
	compgen -G "$wanted/*" | grep -oE '/(nginx|postgresql|pgbouncer|php.*-fpm|prometheus.*|mtail)\.service$' | tr -d / | sort || true
}

restore_services() {
	as_root rm -f "$policy"
	if [[ -e $policy.saved || -L $policy.saved ]]; then as_root mv "$policy.saved" "$policy"; fi
	for unit in $(comm -13 <(echo "$enabled_before") <(enabled_servers)); do
		as_root systemctl --quiet disable "$unit"
	done
}

install_packages() (
	enabled_before=$(enabled_servers)
	if [[ -e $policy || -L $policy ]]; then as_root mv "$policy" "$policy.saved"; fi
	trap restore_services EXIT
	printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin "$policy" # 101: start nothing
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
		apt-get install -qq --no-install-recommends --no-upgrade "$@"
)

if ! command -v apt-get >/dev/null; then
	echo "This is not Debian or Ubuntu: install the equivalents of ${packages[*]}" >&2
else
	missing=()
	for package in "${packages[@]}"; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
	if ((${#missing[@]})); then
		echo "Installing ${missing[*]}"
		install_packages "${missing[@]}"
	fi
fi

for environment in "${environments[@]}"; do
	dir=$tools/${environment%%:*} spec=${environment#*:}
	if [[ -d $dir/bin ]]; then
		continue
	elif micromamba=$(command -v micromamba); then
		echo "Installing $spec from conda-forge in $dir"
		as_root "$micromamba" create --yes --quiet --prefix "$dir" --channel conda-forge "$spec"
	else
		echo "Without micromamba, what needs $spec is skipped." >&2
	fi
done
