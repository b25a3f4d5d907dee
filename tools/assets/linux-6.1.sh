# shellcheck shell=bash
# For tests: the emulated host with Debian 12's kernel, the oldest that Hutch runs on.

# shellcheck source=tools/host_kernel.sh
source "$ROOT/tools/host_kernel.sh"
# shellcheck disable=SC2034 # Read by tools/asset.
readonly LINK_INTO=hosts
readonly PACKAGES=busybox-static,linux-image-amd64

inputs() {
  without_comments "$ROOT/tools/assets/linux-6.1.sh"
  emulated_host_inputs
}

produce() {
  stage debian "$PACKAGES" unpack_debian bookworm "$PACKAGES" debian
  make_emulated_host "$1/linux-6.1" crc32c_generic crc32c_intel virtio_console virtio_pci xfs
}
