#!/bin/bash
# Usage: with-systemd.sh COMMAND [ARG...]        (as root)
#
# Boots a throwaway systemd as PID 1 of new pid, mount, cgroup, net, ipc and uts
# namespaces, runs COMMAND beside it, removes everything and returns COMMAND's status.
# The root file system is an overlay of the host's: writes are discarded, except under
# the folders in $SHARE (colon-separated), which appear at the same paths. Only dbus and
# journald are started.
# On a hybrid-cgroup host, CGROUP_V2=1 gives systemd a pure v2 tree (without controllers).
set -euo pipefail

if [[ ${1-} == --init ]]; then # PID 1 of the new namespaces
	[[ $$ == 1 ]] || exit 2
	w=$2 v1=$3 r=$2/root
	mount -t tmpfs -o mode=755 tmpfs "$w"
	mkdir "$w"/{root,upper,work}
	mount -t overlay overlay -o "lowerdir=/,upperdir=$w/upper,workdir=$w/work" "$r"
	for d in dev run etc/systemd/system usr/lib/systemd/{system,system-generators}; do
		mount -t tmpfs -o mode=755 tmpfs "$r/$d"
	done
	IFS=: read -ra shared <<<"${SHARE-}"
	for d in "${shared[@]}"; do
		mkdir -p "$r$d"
		mount --bind "$d" "$r$d"
	done
	for d in null zero full random urandom tty; do cp -a "/dev/$d" "$r/dev/"; done
	mkdir "$r/dev/pts"
	mount -t devpts -o newinstance,ptmxmode=666 devpts "$r/dev/pts"
	ln -s pts/ptmx "$r/dev/ptmx"

	# A read-only /proc/sys keeps systemd from raising the host's fs.file-max and fs.nr_open.
	mount -t proc proc "$r/proc"
	mount --bind "$r/proc/sys" "$r/proc/sys"
	mount --bind "$r/proc/sys/net" "$r/proc/sys/net" # per namespace, so it stays writable
	mount -o remount,bind,ro "$r/proc/sys"
	mount -t sysfs -o ro sysfs "$r/sys"

	cg=$r/sys/fs/cgroup
	if [[ -n $v1 ]]; then
		mount -t tmpfs -o mode=755 tmpfs "$cg"
		for h in $v1; do
			mkdir "$cg/$h"
			case $h in
			unified) mount -t cgroup2 cgroup2 "$cg/$h" ;;
			systemd) mount -t cgroup -o none,name=systemd cgroup "$cg/$h" ;;
			*) mount -t cgroup -o "$h" cgroup "$cg/$h" ;;
			esac
		done
		# Otherwise systemd mounts every other controller too, where we own no cgroup.
		mount --bind /dev/null "$r/proc/cgroups"
	else
		mount -t cgroup2 cgroup2 "$cg"
	fi

	u=$r/usr/lib/systemd/system
	cp /usr/lib/systemd/system/{dbus.{service,socket},systemd-journald{.service,.socket,-dev-log.socket}} "$u"
	for t in sysinit basic sockets shutdown network network-online; do
		printf '[Unit]\nDefaultDependencies=no\n' >"$u/$t.target"
	done
	printf '[Unit]\nWants=dbus.service systemd-journald.service\nAfter=dbus.service systemd-journald.service\n' >"$u/multi-user.target"

	cd "$r"
	pivot_root . mnt
	umount -l /mnt
	mount --make-rshared / # peers exist only inside this namespace
	exec env -i container=testbed setpriv --bounding-set -sys_time,-sys_module,-sys_boot,-sys_rawio \
		/usr/lib/systemd/systemd --system --unit=multi-user.target
fi

name=testbed-$$ v1='' cgroups=() outer='' pid1=''
if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
	cgroups=("/sys/fs/cgroup/$name")
elif [[ -n ${CGROUP_V2-} ]]; then
	cgroups=("/sys/fs/cgroup/unified/$name")
else
	v1='unified systemd pids cpu cpuacct'
	for h in $v1; do cgroups+=("/sys/fs/cgroup/$h/$name"); done
fi
w=$(mktemp -d)
cleanup() {
	[[ -z $outer ]] || { kill -KILL "${pid1:-$outer}"; wait "$outer"; } 2>/dev/null || true
	for c in "${cgroups[@]}"; do
		for _ in {1..50}; do
			[[ -d $c ]] || break
			find "$c" -depth -type d -delete 2>/dev/null || sleep 0.1
		done
		[[ ! -d $c ]] || echo "with-systemd: could not remove $c" >&2
	done
	rm -f "$w.log"
	rmdir "$w"
}
trap cleanup EXIT
mkdir "${cgroups[@]}"
(
	for c in "${cgroups[@]}"; do echo "$BASHPID" >"$c/cgroup.procs"; done
	exec unshare --pid --mount --cgroup --net --ipc --uts --propagation private --kill-child \
		bash "$0" --init "$w" "$v1"
) </dev/null >"$w.log" 2>&1 &
outer=$!

for _ in {1..900}; do
	[[ -d /proc/$outer ]] || break
	read -r pid1 _ <"/proc/$outer/task/$outer/children" || true
	if [[ -n $pid1 && $(<"/proc/$pid1/comm") == systemd ]] &&
		nsenter -t "$pid1" -a systemctl -q is-active multi-user.target 2>/dev/null; then
		nsenter -t "$pid1" -a env -C "$PWD" "$@"
		exit
	fi
	sleep 0.05
done
echo "with-systemd: systemd did not start" >&2
cat "$w.log" >&2
exit 1
