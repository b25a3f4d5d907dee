#!/bin/bash
# Usage, under fakeroot and in a scratch folder: build.sh BUSYBOX OUTPUT
set -euo pipefail
umask 022
readonly recipe=${0%/*} busybox=$1 output=$2

rm -rf root
mkdir -p root/{dev,home/user,mnt,proc,root,run,sys,tmp,usr/{bin,local/bin},var/tmp,workspace}
ln -s usr/bin root/bin
ln -s usr/bin root/sbin
ln -s bin root/usr/sbin
cp -r --no-preserve=mode "$recipe/files/." root

install "$busybox" root/usr/bin/busybox
"$busybox" --list | grep -vx busybox | xargs -I{} ln -s busybox root/usr/bin/{}
gcc -Os -static -s -Wall -Werror -o root/usr/bin/sudo "$recipe/sudo.c"

chown -R 0:0 root
chown 1000:1000 root/home/user root/workspace
chmod 4755 root/usr/bin/sudo
chmod 1777 root/tmp root/var/tmp
chmod 700 root/root
# base/erofs.h explains the options that let a guest map the image.
mkfs.erofs --quiet -T 1700000000 -Enoinline_data -U 68757463-6800-4000-8000-000000000002 \
  "$output" root
