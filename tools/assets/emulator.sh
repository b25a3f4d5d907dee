# shellcheck shell=bash
# The emulated host: Debian 13's QEMU and kernel, unpacked and never installed, and an initramfs.

readonly PACKAGES=busybox-static,linux-image-amd64,qemu-system-x86,zstd
readonly LIBRARIES=debian/usr/lib/x86_64-linux-gnu

inputs() {
  without_comments "$ROOT"/{tools/assets/emulator.sh,host/emulated/{init.sh,modules.txt}}
}

# The extract variant only unpacks: it runs no package's scripts, and needs no root.
unpack_debian() {
  mmdebstrap --mode=chrootless --variant=extract --include="$PACKAGES" trixie debian
}

# Debian 13's programs need its C library, so they run through its loader.
from_debian() {
  "$LIBRARIES/ld-linux-x86-64.so.2" --library-path "$LIBRARIES" "$@"
}

copy_qemu() {
  local qemu=debian/usr/bin/qemu-system-x86_64
  mkdir "$1/lib" "$1/firmware"
  cp "$qemu" "$1"
  cp "$LIBRARIES/ld-linux-x86-64.so.2" "$1/lib"
  from_debian --list "$qemu" | awk '$2 == "=>" { print $3 }' | xargs cp --target-directory "$1/lib"
  cp debian/usr/share/qemu/{kvmvapic.bin,pvh.bin,qboot.rom} debian/usr/share/seabios/bios-256k.bin \
    "$1/firmware"
}

# Decompressing is slow under emulation, and QEMU can boot the ELF file inside a bzImage directly.
# The offsets are those of Linux's Documentation/arch/x86/boot.rst; the last 4 bytes are a size.
extract_kernel() {
  local image=$1 sectors offset length
  sectors=$(od -An -tu1 -j $((0x1f1)) -N1 "$image")
  read -r offset length < <(od -An -tu4 -j $((0x248)) -N8 "$image")
  dd if="$image" iflag=skip_bytes,count_bytes skip=$(((sectors + 1) * 512 + offset)) \
    count=$((length - 4)) bs=1M status=none | from_debian debian/usr/bin/zstd --decompress >"$2"
}

# Modules lose their compression, signature, types and unwind tables: each costs time to load.
copy_modules() {
  local release=$1 module copy
  ln -sfn usr/lib debian/lib
  depmod --basedir debian "$release"
  without_comments "$ROOT/host/emulated/modules.txt" |
    xargs modprobe --config /dev/null --dirname "$PWD/debian" --set-version "$release" --all \
      --show-depends | awk '$1 == "insmod" { sub(/.*\/lib\/modules\//, ""); print $1 }' |
    sort -u | while read -r module; do
    copy=initramfs/lib/modules/${module%.xz}
    mkdir -p "${copy%/*}"
    xz --decompress --stdout "debian/lib/modules/$module" >"$copy"
    objcopy --remove-section .BTF --remove-section ".orc_*" "$copy"
  done
  cp "debian/lib/modules/$release"/modules.{order,builtin,builtin.modinfo} \
    "initramfs/lib/modules/$release"
  depmod --basedir initramfs "$release"
  rm "initramfs/lib/modules/$release"/modules.{*.bin,order,symbols,builtin.modinfo}
}

make_initramfs() {
  rm -rf initramfs
  mkdir -p initramfs/{bin,dev,proc,root,sys}
  cp debian/usr/bin/busybox initramfs/bin
  debian/usr/bin/busybox --list | grep -vx busybox | xargs -I{} ln -s busybox initramfs/bin/{}
  install "$ROOT/host/emulated/init.sh" initramfs/init
  printf '#!/.boot/bin/busybox sh\nexec chroot /.boot /bin/modprobe "$@"\n' >initramfs/modprobe
  chmod +x initramfs/modprobe
  copy_modules "$1"
  (cd initramfs && find . | LC_ALL=C sort | cpio --quiet --create --format newc --owner 0:0) >"$2"
}

produce() {
  local kernel
  stage debian "$PACKAGES" unpack_debian
  kernel=$(echo debian/boot/vmlinuz-*)
  mkdir "$1/emulator"
  copy_qemu "$1/emulator"
  extract_kernel "$kernel" "$1/emulator/vmlinux"
  make_initramfs "${kernel#*vmlinuz-}" "$1/emulator/initramfs"
}
