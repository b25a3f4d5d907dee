#!/bin/busybox sh
# shellcheck shell=dash
# The emulated host's PID 1. It builds a root out of the real machine's folders and its own disk,
# then runs the relay. QEMU's fw_cfg holds the settings; qemu.cc writes them.
set -eu
export PATH=/bin

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
echo /bin/modprobe >/proc/sys/kernel/modprobe
settings=/sys/firmware/qemu_fw_cfg/by_name/opt/hutch

# The kernel takes no lock around a module's set-up, so these overlap.
modprobe -a kvm_amd tun &
# Some kernels have these built in, under no name.
modprobe -qa virtio_pci virtio_console crc32c_intel || true
modprobe -a qemu_fw_cfg virtio_blk ext4 9pnet_virtio 9p overlay

mount -t tmpfs -o mode=755 root /root
cd /root
mkdir -p .boot dev etc proc root run sys tmp var/lib/hutch
for folder in bin sbin lib lib64; do
  ln -s "usr/$folder" "$folder"
done
ln -s ../run var/run
ln -s ../tmp var/tmp

mount -t ext4 -o noatime,discard,noinit_itable /dev/vda var/lib/hutch
rm -rf var/lib/hutch/tmp
mkdir -m 1777 var/lib/hutch/tmp
mount --bind var/lib/hutch/tmp tmp

# Each share appears at the path that it has on the real machine.
for share in "$settings"/share*; do
  folder=/root$(cat "$share/raw")
  mkdir -p "$folder"
  mount -t 9p -o ro,trans=virtio,msize=512000,cache=loose,access=any "${share##*/}" "$folder"
done

# This host has its own name servers and mounts, so /etc must take changes.
mkdir run/etc run/etc.work
mount -t overlay -o lowerdir=etc,upperdir=run/etc,workdir=run/etc.work etc etc
rm -f etc/resolv.conf etc/hosts
printf '127.0.0.1 localhost hutch-emulated\n::1 localhost\n' >etc/hosts
hostname hutch-emulated

ip link set lo up
if [ "$(cat $settings/network/raw)" = yes ]; then
  # The fixed addresses of QEMU's user-mode network.
  modprobe virtio_net
  ip address add 10.0.2.15/24 dev eth0
  ip link set eth0 up
  ip route add default via 10.0.2.2
  echo 'nameserver 10.0.2.3' >etc/resolv.conf
fi

wait
mkdir /dev/pts /dev/shm
mount -t devpts -o gid=5,ptmxmode=666 devpts /dev/pts
mount -t tmpfs shm /dev/shm
mount -t debugfs debugfs /sys/kernel/debug
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo '+cpu +memory +pids' >/sys/fs/cgroup/cgroup.subtree_control
# So that no sandbox has the first CPU quota or the last: see make_idle_vcpu() in relay.cc.
mkdir /sys/fs/cgroup/idle
echo 100000 >/sys/fs/cgroup/idle/cpu.max
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
mknod /dev/loop-control c 10 237
mknod /dev/vhost-vsock c 10 241
chmod 666 /dev/kvm /dev/net/tun

# The initramfs stays at /.boot, where the kernel finds its modules.
mount --bind / .boot
for folder in dev proc sys; do
  mount --rbind "/$folder" "$folder"
done
mount --bind /proc .boot/proc
echo /.boot/modprobe >/proc/sys/kernel/modprobe

relay=$(cat $settings/relay/raw)
export PATH="${relay%/*}:/usr/local/bin:/usr/sbin:/usr/bin" HOME=/root LANG=C.UTF-8
export HUTCH_HOME=/var/lib/hutch/home HUTCH_CGROUP=/sys/fs/cgroup

# A monitor can neither pivot away from an initramfs nor make a user namespace in a mere chroot.
/bin/mount --move . /

# A shell stays as PID 1, to reap orphans, unless a test has it give way to /run/init, such as systemd.
# QEMU takes a reboot as the end.
# shellcheck disable=SC2016
exec /bin/chroot . /.boot/bin/busybox sh -c '
  trap "exec /run/init" USR1
  "$0" relay &
  wait $!
  kill -KILL -1
  /.boot/bin/sync
  /.boot/bin/reboot -f' "$relay"
