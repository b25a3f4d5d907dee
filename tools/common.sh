# shellcheck shell=bash
# What every step behind ./dev needs: where things are, and how to speak to the user.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
CACHE=$(realpath -m "${HUTCH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hutch}")
BUILD=$ROOT/build
export ROOT CACHE BUILD
export PATH=$PATH:/usr/sbin:/sbin

# Standard output belongs to the user's command, so the steps write to standard error.
say() {
  printf 'dev: %s\n' "$*" >&2
}

die() {
  say "$@"
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    sudo --preserve-env=http_proxy,https_proxy,no_proxy "$@"
  fi
}

# Asks for the password now, while no progress line can hide the prompt.
need_root() {
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "$1 needs root. Install sudo, or run this as root."
    sudo true || die "$1 needs root, and sudo refused."
  fi
}

# Holds a lock, shared by every checkout, until the calling shell and its children end.
lock() {
  local descriptor
  mkdir -p "$CACHE/locks"
  exec {descriptor}>"$CACHE/locks/$1"
  if ! flock --nonblock "$descriptor"; then
    say "waiting for another ./dev"
    flock "$descriptor"
  fi
}

version() {
  sed --quiet "s/^  version: '\(.*\)',$/\1/p" "$ROOT/meson.build"
}

digest() {
  sha256sum | cut -c1-16
}

# The lines of some files that matter, so that editing a comment rebuilds nothing.
without_comments() {
  grep --no-filename --invert-match --extended-regexp '^\s*(#( .*)?)?$' "$@"
}

# The same for a folder that is copied into an image, where names and modes matter too.
describe_folder() {
  (cd "$1" && find . -type f -executable | LC_ALL=C sort)
  (cd "$1" && find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum)
}

# stage FOLDER KEY COMMAND...: fills FOLDER by COMMAND, unless an earlier run finished that for KEY.
stage() {
  local folder=$1 key=$2
  shift 2
  if [[ -d $folder && -f $folder.done && $(<"$folder.done") == "$key" ]]; then
    return
  fi
  rm -rf --one-file-system "$folder.done" "$folder"
  mkdir -p "$folder"
  "$@"
  echo "$key" >"$folder.done"
}
