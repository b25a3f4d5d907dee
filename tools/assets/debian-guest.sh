# shellcheck shell=bash
# For tests: Debian 13 with systemd on a raw disk, its cloud kernel, and the initrd that Debian's own
# scripts make for it. root has no password.

# shellcheck disable=SC2034 # Read by tools/asset.
readonly LINK_INTO=guests NEEDS_ROOT=yes
readonly PACKAGES=iproute2,iputils-ping,linux-image-cloud-amd64,login,passwd,systemd-sysv,udev,zstd

inputs() {
  without_comments "$ROOT/tools/assets/debian-guest.sh"
}

produce() {
  as_root rm -rf --one-file-system root
  # shellcheck disable=SC2016 # mmdebstrap's shell expands it.
  as_root unshare --mount mmdebstrap --mode=root --variant=apt --include="$PACKAGES" \
    --dpkgopt=force-unsafe-io --customize-hook='chroot "$1" passwd --delete root' trixie root
  mkdir "$1/debian"
  as_root install --mode 644 root/boot/vmlinuz-* "$1/debian/vmlinuz"
  as_root install --mode 644 root/boot/initrd.img-* "$1/debian/initrd.img"
  truncate --size 768M "$1/debian/root.img"
  as_root mke2fs -q -t ext4 -d root "$1/debian/root.img"
  as_root rm -rf --one-file-system root
}
