#!/bin/busybox sh
# shellcheck shell=dash
# The Intel host's PID 1. Its first disk has the files and /command, and its second the state. The
# second, third and fourth serial ports take the command's output, errors and status.
set -eu
export PATH=/bin

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
# Bochs wrongly wants the posted-interrupt descriptor to be page-aligned.
modprobe kvm_intel enable_apicv=0
modprobe -a ata_piix sd_mod crc32c ext4 tun nft_tproxy nft_reject_inet

# disk_at SCSI_ADDRESS. Linux probes the disks side by side, so either may become sda.
disk_at() {
  until name=$(ls "/sys/bus/scsi/devices/$1/block" 2>/dev/null) && [ -b "/dev/$name" ]; do
    sleep 0.1
  done
  echo "/dev/$name"
}

mount -t ext4 -o noatime "$(disk_at 0:0:0:0)" /root
cp -a /bin /root
cd /root
mkdir -p dev proc run sys tmp var/lib/hutch
mount -t ext4 -o noatime,noinit_itable "$(disk_at 0:0:1:0)" var/lib/hutch
mount -t cgroup2 cgroup2 /sys/fs/cgroup
for folder in dev proc sys; do
  mount --rbind "/$folder" "$folder"
done
ip link set lo up
for port in 1 2 3; do
  stty -F /dev/ttyS$port raw 115200
done

export HUTCH_HOME=/var/lib/hutch/home HUTCH_CGROUP=/sys/fs/cgroup
# A monitor can neither pivot away from an initramfs nor make a user namespace in a mere chroot.
mount --move . /
# shellcheck disable=SC2016
exec chroot . sh -c '
  sh /command </dev/null >/dev/ttyS1 2>/dev/ttyS2
  status=$?
  kill -KILL -1
  sync
  # stty waits until the ports have sent all.
  stty -F /dev/ttyS1 raw && stty -F /dev/ttyS2 raw
  echo $status >/dev/ttyS3
  sleep 1d'
