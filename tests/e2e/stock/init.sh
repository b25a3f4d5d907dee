#!/bin/sh
# The first process of a stock kernel. It runs the shell line that follows "--" in its arguments.
mount -t proc proc /proc
mount -t devtmpfs dev /dev
for module in virtio_mmio virtio_blk virtio_net; do
  modprobe $module
done
eval "$*"
