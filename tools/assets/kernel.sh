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

# For tools/kernel-cc, with the flags that Kbuild gave an ordinary source.
precompile_headers() {
  local flags header
  printf '#include <linux/%s.h>\n' device fs mm module sched/signal slab >precompiled/common.h
  printf '#include <%s.h>\n' linux/module linux/netdevice net/sock >precompiled/network.h
  printf '#define %s %s\n' KBUILD_MODFILE FILE_MODFILE KBUILD_BASENAME FILE_BASENAME \
    KBUILD_MODNAME FILE_MODNAME __KBUILD_MODNAME FILE__MODNAME >precompiled/names.h
  # Otherwise a change to one option would rebuild every object.
  touch --date @0 precompiled/*.h
  read -ra flags < <(grep --only-matching -- '-nostdinc.* -Wall' objects/kernel/.bounds.s.cmd)
  for header in ../precompiled/{common,network}.h; do
    env --chdir objects gcc "${flags[@]}" -w -MD -x c-header "$header" -o "$header.gch"
  done
}

kbuild() {
  make -C source O="$PWD/objects" CC="$PWD/kernel-cc" --no-print-directory --jobs "$(nproc)" "$@"
}

produce() {
  export KBUILD_BUILD_USER=hutch KBUILD_BUILD_HOST=hutch KBUILD_BUILD_TIMESTAMP=@0
  export KBUILD_BUILD_VERSION=1
  stage source "$(source_version)" unpack_source
  wanted_options >wanted.config
  cp "$ROOT/tools/kernel-cc" .
  kbuild KCONFIG_ALLCONFIG="$PWD/wanted.config" allnoconfig
  check_options
  kbuild prepare
  stage precompiled "$(inputs && gcc --version)" precompile_headers
  kbuild vmlinux
  install --mode 644 objects/vmlinux "$1/vmlinux"
}
