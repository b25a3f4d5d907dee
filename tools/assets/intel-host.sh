# shellcheck shell=bash
# For tests: Debian 13's Bochs, which emulates VT-x, and a CD that boots Linux 6.12 on it.
# tools/intel-host/run.py starts it.

# shellcheck source=tools/host_kernel.sh
source "$ROOT/tools/host_kernel.sh"
# shellcheck disable=SC2034 # Read by tools/asset.
readonly LINK_INTO=hosts
readonly PACKAGES=bochs,bochs-term,bochsbios,busybox-static,genisoimage,isolinux,linux-image-amd64,ncurses-base,syslinux-common,vgabios
readonly MODULES=(ata_piix crc32c_generic ext4 kvm_intel nft_reject_inet nft_tproxy sd_mod tun)

# tsc_early_khz is a thousandth of the `ips` in bochsrc.
readonly ARGUMENTS="console=ttyS0,115200 quiet panic=-1 nokaslr tsc=reliable tsc_early_khz=200000 \
no_timer_check nowatchdog mitigations=off init_on_alloc=0 cryptomgr.notests"

inputs() {
  without_comments "$ROOT"/tools/{assets/intel-host.sh,host_kernel.sh,intel-host/init.sh}
}

make_cd() {
  rm -rf cd
  mkdir cd
  cp "$(kernel_image)" cd/linux
  cp debian/usr/lib/{ISOLINUX/isolinux.bin,syslinux/modules/bios/ldlinux.c32} cd
  make_initramfs cd/initrd "$ROOT/tools/intel-host/init.sh" "${MODULES[@]}"
  echo "default linux initrd=initrd $ARGUMENTS" >cd/isolinux.cfg
  "$LIBRARIES/ld-linux-x86-64.so.2" --library-path "$LIBRARIES" debian/usr/bin/genisoimage -quiet \
    -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table -o "$1" cd
}

produce() {
  local folder=$1/intel plugins=$LIBRARIES/bochs/plugins
  stage debian "$PACKAGES" unpack_debian trixie "$PACKAGES" debian
  copy_programs "$folder" debian/usr/bin/bochs-bin "$plugins/libbx_term_gui.so"
  cp --recursive --dereference "$plugins" "$folder/plugins"
  cp debian/usr/share/{bochs/BIOS-bochs-latest,vgabios/vgabios.bin} "$folder"
  install -D --mode 644 debian/usr/share/terminfo/v/vt100 "$folder/terminfo/v/vt100"
  make_cd "$folder/boot.iso"
}
