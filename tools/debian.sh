# shellcheck shell=bash
# Debian's packages as the assets' ingredients. They are unpacked, and never installed.

# shellcheck source=tools/host_packages.sh
source "$ROOT/tools/host_packages.sh"

# unpack_debian RELEASE PACKAGES FOLDER [OPTION...]: with all that they depend on. The extract
# variant runs no package's scripts, and needs no root.
unpack_debian() {
  mmdebstrap --mode=chrootless --variant=extract --include="$2" "${@:4}" "$1" "$3"
}

# unpack_backports PACKAGES FOLDER: the same from Debian 13, with its backports.
unpack_backports() {
  # shellcheck disable=SC2016 # mmdebstrap's shell expands it.
  unpack_debian trixie "$1" "$2" \
    --setup-hook='sed -i "1{p; s/ trixie / trixie-backports /}" "$1/etc/apt/sources.list"'
}

# unpack_sources FOLDER PACKAGE...: Debian 13's sources of these, with its patches.
unpack_sources() {
  local folder=$1
  shift
  # shellcheck disable=SC2016 # mmdebstrap's shell expands these.
  unpack_debian trixie debian-archive-keyring "$folder/apt" \
    --setup-hook='sed -i "p; s/^deb /deb-src /" "$1/etc/apt/sources.list"' \
    --extract-hook='cd "$1/.." && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get source '"$*"
}

candidate_version() {
  ! has_apt || LC_ALL=C apt-cache policy "$1" | sed -n 's/^ *Candidate: \([0-9].*\)/\1/p'
}

# The version that the host's apt would fetch, or "trixie" if it has none, as Ubuntu's lacks
# linux-source-6.12. Asking takes seconds, so it is kept until apt's lists change.
package_version() {
  local memo=$CACHE/versions/$1 version
  if [[ ! -s $memo || /var/lib/apt/lists -nt $memo ]]; then
    version=$(candidate_version "$1")
    mkdir -p "${memo%/*}"
    echo "${version:-trixie}" >"$memo.$BASHPID"
    mv "$memo.$BASHPID" "$memo"
  fi
  cat "$memo"
}

# unpack_package NAME FOLDER: puts the files of that version in FOLDER.
unpack_package() (
  if [[ $(package_version "$1") == trixie ]]; then
    rm -rf "$2"
    unpack_debian trixie "$1" "$2"
    return
  fi
  mkdir -p "$2"
  cd "$2" || exit
  apt-get download -o APT::Sandbox::User=root "$1"
  dpkg-deb --extract "$1"_*.deb .
  rm "$1"_*.deb
)
