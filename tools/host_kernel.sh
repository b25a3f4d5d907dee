# shellcheck shell=bash
# For the recipes of emulated hosts. Each has unpacked Debian's kernel and busybox-static in debian/.

readonly LIBRARIES=debian/usr/lib/x86_64-linux-gnu

# copy_programs FOLDER PROGRAM...: Debian 13's programs need its C library, so they go with all that
# they load, and run through its loader.
copy_programs() {
  local folder=$1 program
  shift
  mkdir -p "$folder/lib"
  cp "$@" "$folder"
  cp "$LIBRARIES/ld-linux-x86-64.so.2" "$folder/lib"
  for program in "$@"; do
    "$LIBRARIES/ld-linux-x86-64.so.2" --library-path "$LIBRARIES" --list "$program"
  done | awk '$2 == "=>" { print $3 }' | sort -u | xargs cp --target-directory "$folder/lib"
}

# Later releases keep it beside the modules, for an installation to copy into /boot.
kernel_image() {
  find debian -name 'vmlinuz*' -type f
}

# Decompressing is slow under emulation, and QEMU can boot the ELF file inside a bzImage directly.
# The offsets are those of Linux's Documentation/arch/x86/boot.rst; the last 4 bytes are a size.
extract_kernel() {
  local image sectors offset length
  image=$(kernel_image)
  sectors=$(od -An -tu1 -j $((0x1f1)) -N1 "$image")
  read -r offset length < <(od -An -tu4 -j $((0x248)) -N8 "$image")
  dd if="$image" iflag=skip_bytes,count_bytes skip=$(((sectors + 1) * 512 + offset)) \
    count=$((length - 4)) bs=1M status=none | zstd --decompress >"$1"
}

# Modules lose their compression, signature, types and unwind tables: each costs time to load.
copy_modules() {
  local release module copy
  [[ -e debian/lib ]] || ln -s usr/lib debian/lib
  release=$(ls debian/lib/modules)
  depmod --basedir debian "$release"
  modprobe --config /dev/null --dirname "$PWD/debian" --set-version "$release" --all \
    --show-depends "$@" | awk '$1 == "insmod" { sub(/.*\/lib\/modules\//, ""); print $1 }' |
    sort -u | while read -r module; do
    copy=initramfs/lib/modules/${module%.xz}
    mkdir -p "${copy%/*}"
    xz --decompress --stdout --force "debian/lib/modules/$module" >"$copy"
    objcopy --remove-section .BTF --remove-section ".orc_*" "$copy"
  done
  cp "debian/lib/modules/$release"/modules.{order,builtin,builtin.modinfo} \
    "initramfs/lib/modules/$release"
  depmod --basedir initramfs "$release"
  rm "initramfs/lib/modules/$release"/modules.{*.bin,order,symbols,builtin.modinfo}
}

# make_initramfs OUTPUT INIT MODULE...
make_initramfs() {
  local output=$1 init=$2 busybox
  shift 2
  busybox=$(find debian -path '*/bin/busybox' -type f)
  rm -rf initramfs
  mkdir -p initramfs/{bin,dev,proc,root,sys}
  cp "$busybox" initramfs/bin
  "$busybox" --list | grep -vx busybox | xargs -I{} ln -s busybox initramfs/bin/{}
  install "$init" initramfs/init
  printf '#!/.boot/bin/busybox sh\nexec chroot /.boot /bin/modprobe "$@"\n' >initramfs/modprobe
  chmod +x initramfs/modprobe
  copy_modules "$@"
  (cd initramfs && find . | LC_ALL=C sort | cpio --quiet --create --format newc --owner 0:0) >"$output"
}

emulated_host_inputs() {
  without_comments "$ROOT"/{tools/host_kernel.sh,service/emulator/{init.sh,modules.txt}}
}

# make_emulated_host FOLDER MODULE...: a vmlinux and an initramfs for QEMU, with these modules too.
make_emulated_host() {
  local folder=$1 modules
  shift
  mapfile -t modules < <(without_comments "$ROOT/service/emulator/modules.txt")
  mkdir -p "$folder"
  extract_kernel "$folder/vmlinux"
  make_initramfs "$folder/initramfs" "$ROOT/service/emulator/init.sh" "${modules[@]}" "$@"
}
