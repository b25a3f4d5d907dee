#!/bin/sh
# Takes over as the emulated host's PID 1, and hands that on to the systemd in the root folder that
# /run/root leads to. The relay goes on, in the new root.
set -eu
state=/var/lib/hutch/systemd
mkdir -p $state/root $state/upper $state/work $state/home
mount -t overlay -o "lowerdir=$(readlink /run/root),upperdir=$state/upper,workdir=$state/work" root $state/root
cd $state/root

# The package's home, with its owner and mode, on the host's ext4.
chown --reference var/lib/hutch $state/home
chmod --reference var/lib/hutch $state/home
mount --bind $state/home var/lib/hutch
mkdir -p .boot
for folder in .boot dev proc sys; do
  mount --rbind "/$folder" "$folder"
done
rmdir /sys/fs/cgroup/idle
pivot_root . mnt
umount --lazy /mnt
exec /usr/lib/systemd/systemd --unit=basic.target
