# shellcheck shell=bash
# For tests: Debian 13's cloud kernel as it comes, and an initramfs of busybox and its drivers.

# shellcheck source=tools/host_kernel.sh
source "$ROOT/tools/host_kernel.sh"
# shellcheck disable=SC2034 # Read by tools/asset.
readonly LINK_INTO=guests
readonly PACKAGES=busybox-static,linux-image-cloud-amd64 INIT=$ROOT/tests/e2e/stock/init.sh

inputs() {
  without_comments "$ROOT"/tools/{assets/stock-kernel.sh,host_kernel.sh} "$INIT"
}

produce() {
  stage debian "$PACKAGES" unpack_debian trixie "$PACKAGES" debian
  install -D --mode 644 "$(kernel_image)" "$1/stock/vmlinuz"
  make_initramfs "$1/stock/initramfs" "$INIT" virtio_blk virtio_mmio virtio_net
}
