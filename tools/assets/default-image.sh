# shellcheck shell=bash
# The `default` image: Debian 13 with Python, a C compiler and JavaScript runtimes.

# shellcheck disable=SC2034 # Read by tools/asset.
readonly NEEDS_ROOT=yes

inputs() {
  without_comments "$ROOT"/images/default/{*.sh,*.txt}
  describe_folder "$ROOT/images/default/files"
  command -v micromamba >/dev/null && echo "with micromamba" || echo "without micromamba"
}

fetch_javascript() {
  micromamba create --yes --quiet --always-copy --root-prefix "$PWD/mamba" \
    --prefix "$PWD/javascript/prefix" --relocate-prefix /opt/javascript \
    --override-channels --channel conda-forge "$@"
  rm -rf mamba
}

produce() {
  local packages=(nodejs=24 bun) javascript=
  if command -v micromamba >/dev/null; then
    echo "fetching Node.js and Bun"
    stage javascript "${packages[*]}" fetch_javascript "${packages[@]}"
    javascript=$PWD/javascript/prefix
  else
    echo "note: micromamba is not installed, so the image has Debian's older Node.js and no Bun"
  fi
  mkdir "$1/images"
  as_root bash "$ROOT/images/default/build.sh" "$1/images/default" "$javascript"
  as_root chown "$(id -u):$(id -g)" "$1"/images/*
}
