# shellcheck shell=bash
# The `default` image: Debian 13 with Python, compilers and JavaScript runtimes.

# shellcheck disable=SC2034 # Read by tools/asset.
readonly NEEDS_ROOT=yes

inputs() {
  without_comments "$ROOT"/images/default/{*.sh,*.txt}
  describe_folder "$ROOT/images/default/files"
}

produce() {
  mkdir "$1/images"
  as_root bash "$ROOT/images/default/build.sh" "$1/images/default.erofs"
  as_root chown "$(id -u):$(id -g)" "$1"/images/*
}
