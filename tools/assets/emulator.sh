# shellcheck shell=bash
# The emulated host: Debian 13's QEMU and kernel, unpacked and never installed, and an initramfs.

# shellcheck source=tools/host_kernel.sh
source "$ROOT/tools/host_kernel.sh"
readonly PACKAGES=busybox-static,e2fsprogs,linux-image-amd64,qemu-system-x86,util-linux

inputs() {
  without_comments "$ROOT/tools/assets/emulator.sh"
  emulated_host_inputs
}

produce() {
  stage debian "$PACKAGES" unpack_debian trixie "$PACKAGES" debian
  copy_programs "$1/emulator" debian/usr/{bin/qemu-system-x86_64,bin/setpriv,sbin/mke2fs}
  install -D --mode 644 --target-directory "$1/emulator/firmware" \
    debian/usr/share/qemu/{kvmvapic.bin,pvh.bin,qboot.rom} debian/usr/share/seabios/bios-256k.bin
  make_emulated_host "$1/emulator" crc32c_generic crc32c_intel
}
