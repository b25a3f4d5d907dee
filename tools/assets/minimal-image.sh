# shellcheck shell=bash
# The `minimal` image: busybox alone.

inputs() {
  describe_folder "$ROOT/images/minimal"
  package_version busybox-static
}

produce() {
  stage busybox "$(package_version busybox-static)" unpack_package busybox-static busybox
  mkdir "$1/images"
  fakeroot bash "$ROOT/images/minimal/build.sh" "$(find "$PWD/busybox" -path '*/bin/busybox')" \
    "$1/images/minimal.erofs"
}
