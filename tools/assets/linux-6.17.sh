# shellcheck shell=bash
# For tests: the emulated host with a kernel that counts io_uring's rings as locked memory.

# shellcheck source=tools/host_kernel.sh
source "$ROOT/tools/host_kernel.sh"
# shellcheck disable=SC2034 # Read by tools/asset.
readonly LINK_INTO=hosts
readonly PACKAGES=busybox-static,linux-image-6.17.13+deb13-amd64

inputs() {
  without_comments "$ROOT/tools/assets/linux-6.17.sh"
  emulated_host_inputs
}

produce() {
  stage debian "$PACKAGES" unpack_backports "$PACKAGES" debian
  make_emulated_host "$1/linux-6.17"
}
