# shellcheck shell=bash
# For tests: the emulated host with the newest kernel in Debian 13's backports.

# shellcheck source=tools/host_kernel.sh
source "$ROOT/tools/host_kernel.sh"
# shellcheck disable=SC2034 # Read by tools/asset.
readonly LINK_INTO=hosts
readonly PACKAGES=busybox-static,linux-image-amd64/trixie-backports

inputs() {
  without_comments "$ROOT/tools/assets/linux-newest.sh"
  emulated_host_inputs
}

produce() {
  stage debian "$PACKAGES" unpack_backports "$PACKAGES" debian
  make_emulated_host "$1/linux-newest" btrfs
}
