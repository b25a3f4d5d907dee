# shellcheck shell=bash
# For the recipes of the Intel host's boot CDs. Each has unpacked CD_PACKAGES and a kernel in debian/.

# shellcheck source=tools/host_kernel.sh
source "$ROOT/tools/host_kernel.sh"
# shellcheck disable=SC2034 # Read by the recipes.
readonly CD_PACKAGES=busybox-static,genisoimage,isolinux,syslinux-common
readonly MODULES=(ata_piix crc32c ext4 kvm_intel nft_reject_inet nft_tproxy sd_mod tun)

# tsc_early_khz is a thousandth of the `ips` in bochsrc.
readonly ARGUMENTS="console=ttyS0,115200 quiet panic=-1 nokaslr tsc=reliable tsc_early_khz=200000 \
no_timer_check nowatchdog mitigations=off init_on_alloc=0 cryptomgr.notests"

cd_inputs() {
  without_comments "$ROOT"/tools/{host_kernel.sh,intel-host/{cd,init}.sh}
}

# make_cd OUTPUT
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
