# shellcheck shell=bash
# For tests: Debian 13's Bochs, which emulates VT-x, and a CD that boots Linux 6.12 on it.
# tools/intel-host/run.py starts it.

# shellcheck source=tools/intel-host/cd.sh
source "$ROOT/tools/intel-host/cd.sh"
# shellcheck disable=SC2034 # Read by tools/asset.
readonly LINK_INTO=hosts
readonly PACKAGES=$CD_PACKAGES,bochs,bochs-term,bochsbios,linux-image-amd64,ncurses-base,vgabios

inputs() {
  without_comments "$ROOT/tools/assets/intel-host.sh"
  cd_inputs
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
