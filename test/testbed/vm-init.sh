#!/busybox sh
# PID 1 of the virtual machine. It moves to an overlay of the host's files, and runs /job/run there.
set -e
/busybox mkdir -p /bin /host /scratch /new
/busybox --install -s /bin
export PATH=/bin

for module in /modules/*; do insmod "$module"; done
mount -t virtiofs -o ro host /host
mount -t tmpfs tmpfs /scratch
mkdir /scratch/upper /scratch/work
mount -t overlay -o lowerdir=/host,upperdir=/scratch/upper,workdir=/scratch/work overlay /new

mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t cgroup2 cgroup2 /new/sys/fs/cgroup
mount -t devtmpfs devtmpfs /new/dev
ln -s /proc/self/fd /new/dev/fd
mkdir /new/dev/shm
for dir in dev/shm run tmp; do mount -t tmpfs tmpfs "/new/$dir"; done
mv /job /new/run/job
exec switch_root /new /bin/sh /run/job/run
