# shellcheck shell=bash
# For tests: a CD for the Intel host, with a kernel that counts io_uring's rings as locked memory.
#
# That kernel cannot run guests under QEMU, which leaves the type of a delivered exception in
# EXITINTINFO. svm_check_emulate_instruction() tests the type and not the valid bit, and so ends
# the guest's next access to a device with KVM_INTERNAL_ERROR_DELIVERY_EV.

# shellcheck source=tools/intel-host/cd.sh
source "$ROOT/tools/intel-host/cd.sh"
# shellcheck disable=SC2034 # Read by tools/asset.
readonly LINK_INTO=hosts
readonly PACKAGES=$CD_PACKAGES,linux-image-6.17.13+deb13-amd64

inputs() {
  without_comments "$ROOT/tools/assets/intel-linux-6.17.sh"
  cd_inputs
}

produce() {
  stage debian "$PACKAGES" unpack_backports "$PACKAGES" debian
  make_cd "$1/linux-6.17.iso"
}
