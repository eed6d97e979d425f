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
	iproute2 procps util-linux logrotate nftables curl ca-certificates openssl
	wrk hey apache2-utils nghttp2-client
	clang llvm libbpf-dev gunicorn mariadb-server redis-server
	chromium fonts-dejavu-core buildah python3 gcc libc6-dev "$@"
)
command -v javac >/dev/null || packages+=(default-jdk-headless)
command -v node >/dev/null || packages+=(nodejs)

# Folders under $tools, and the conda-forge packages in each.
environments=(
	postgresql12:postgresql=12
	postgresql18:postgresql=18
	mongodb6:mongodb=6
	mongodb7:mongodb=7
	mongodb8:mongodb=8
	golangci-lint:golangci-lint=2.12.2
	"glibc2.28:sysroot_linux-64=2.28 python=3.11 openjdk=21"
	"kubernetes:kubernetes-server=1.34 kubernetes-client=1.34 etcd"
	"loadtools:k6=1.2.3 locust=2.43.3 python=3.12"
)

# Programs built into $tools/go/bin, and their Go packages. Naming a version keeps them out of go.mod.
go_programs=(
	vegeta:github.com/tsenart/vegeta/v12@v12.13.0
	ghz:github.com/bojand/ghz/cmd/ghz@v0.121.0
)

# Debian 13's glibc 2.41 and PgBouncer 1.24 are unpacked under $tools, and not installed.
trixie_packages=(libc6 pgbouncer libcares2 libevent-2.1-7t64 libssl3t64)

as_root() {
	if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi
}

enabled_servers() {
	compgen -G "$wanted/*" | grep -oE '/(nginx|postgresql|pgbouncer|php.*-fpm|prometheus.*|mtail|mariadb|redis-server)\.service$' | tr -d / | sort || true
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

# unpack_trixie asks the Debian mirror that apt already uses.
unpack_trixie() (
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	cd "$scratch"
	mkdir -p lists/partial root
	apt=(apt-get -qq -o Dir::State::Lists="$scratch/lists" -o Dir::Cache="$scratch" -o APT::Sandbox::User=root)
	mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p) || return 0
	echo "Unpacking Debian 13's ${trixie_packages[*]} in $tools/trixie"
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
	apt+=(-o Dir::Etc::SourceList="$scratch/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State::status=/dev/null)
	"${apt[@]}" update
	"${apt[@]}" download "${trixie_packages[@]}"
	for package in *.deb; do dpkg-deb --extract "$package" root; done
	as_root mkdir -p "$tools"
	as_root mv root "$tools/trixie"
)

# build_go_program compiles as you, with your module cache.
build_go_program() (
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	echo "Building $2 in $tools/go/bin"
	GOBIN=$scratch CGO_ENABLED=0 go install "$2"
	as_root install -D "$scratch/$1" "$tools/go/bin/$1"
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
	[[ -d $tools/trixie ]] || unpack_trixie
fi

for environment in "${environments[@]}"; do
	dir=$tools/${environment%%:*} spec=${environment#*:}
	if [[ -d $dir/bin ]]; then
		continue
	elif micromamba=$(command -v micromamba); then
		echo "Installing $spec from conda-forge in $dir"
		as_root "$micromamba" create --yes --quiet --prefix "$dir" --channel conda-forge $spec
	else
		echo "Without micromamba, what needs $spec is skipped." >&2
	fi
done

for program in "${go_programs[@]}"; do
	[[ -x $tools/go/bin/${program%%:*} ]] || build_go_program "${program%%:*}" "${program#*:}"
done
