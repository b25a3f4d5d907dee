# shellcheck shell=bash
# The guest kernel: Debian's source, with the patches and the options of kernel-config/.

readonly SOURCE_PACKAGE=linux-source-6.12

wanted_options() {
  grep --no-filename --extended-regexp '^(CONFIG_|# CONFIG_\w+ is not set)' \
    "$ROOT"/kernel-config/*.config
}

source_version() {
  package_version "$SOURCE_PACKAGE"
  cat "$ROOT"/kernel-config/patches/*.patch | digest
}

inputs() {
  wanted_options
  source_version
}

unpack_source() {
  unpack_package "$SOURCE_PACKAGE" package
  tar --extract --file "package/usr/src/$SOURCE_PACKAGE.tar.xz" --directory source \
    --strip-components 1
  cat "$ROOT"/kernel-config/patches/*.patch | patch --directory source --strip 1
  rm -rf package objects
}

# Kconfig silently drops an option whose dependencies are off.
check_options() {
  local option status=0
  while read -r option; do
    if [[ $option =~ ^#\ (CONFIG_[^ ]+) ]]; then
      grep --quiet "^${BASH_REMATCH[1]}=" objects/.config || continue
    elif grep --quiet --line-regexp --fixed-strings "$option" objects/.config; then
      continue
    fi
    echo "This line of kernel-config/ had no effect. Look at its dependencies: $option"
    status=1
  done <wanted.config
  return $status
}

produce() {
  export KBUILD_BUILD_USER=hutch KBUILD_BUILD_HOST=hutch KBUILD_BUILD_TIMESTAMP=@0
  export KBUILD_BUILD_VERSION=1
  stage source "$(source_version)" unpack_source
  wanted_options >wanted.config
  make -C source O="$PWD/objects" KCONFIG_ALLCONFIG="$PWD/wanted.config" allnoconfig
  check_options
  make -C source O="$PWD/objects" --no-print-directory --jobs "$(nproc)" vmlinux
  install --mode 644 objects/vmlinux "$1/vmlinux"
}
