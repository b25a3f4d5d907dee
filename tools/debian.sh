# shellcheck shell=bash
# Debian's packages: installing the host's, and unpacking those that must not be installed.

# Prints the packages in the named sections of packages.txt.
packages_for() {
  local section
  for section in "$@"; do
    awk -v wanted="[$section]" '/^\[/ { on = $1 == wanted; next } on && /^[a-z0-9]/ { print $1 }' \
      "$ROOT/tools/packages.txt"
  done
}

# Prints those of the packages that are not installed. Of "a|b", either will do.
missing_packages() {
  local installed package
  installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n')
  installed=$(sed -n 's/^installed //p' <<<"$installed")
  for package in "$@"; do
    grep --quiet --line-regexp --fixed-strings "${package//|/$'\n'}" <<<"$installed" ||
      echo "$package"
  done
}

first_available() {
  local package
  for package in ${1//|/ }; do
    if [[ -n $(apt-cache madison "$package") ]]; then
      echo "$package"
      return
    fi
  done
  die "apt has no package $1. Hutch builds on Debian 12 and 13."
}

# A mirror that is down matters only if a package is then missing, and that has its own message.
update_package_lists() {
  need_root "Updating apt's package lists"
  as_root apt-get update -qq >&2 || true
}

install_packages() (
  local wanted missing package chosen=()
  command -v dpkg-query >/dev/null || die "./dev needs Debian 12 or 13, or a container of either."
  mapfile -t wanted < <(packages_for "$@")
  mapfile -t missing < <(missing_packages "${wanted[@]}")
  ((${#missing[@]} > 0)) || return 0

  say "will install with apt: ${missing[*]}"
  lock apt
  update_package_lists
  for package in "${missing[@]}"; do
    [[ $package != *'|'* ]] || package=$(first_available "$package")
    chosen+=("$package")
  done
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-remove \
    --no-install-recommends -o DPkg::Lock::Timeout=600 "${chosen[@]}" </dev/null >&2
)

candidate_version() {
  LC_ALL=C apt-cache policy "$1" | sed -n 's/^ *Candidate: \([0-9].*\)/\1/p'
}

# The version that apt would fetch. Asking takes seconds, so it is kept until apt's lists change.
package_version() {
  local memo=$CACHE/versions/$1 version
  if [[ ! -s $memo || /var/lib/apt/lists -nt $memo ]]; then
    version=$(candidate_version "$1")
    if [[ -z $version ]]; then
      update_package_lists
      version=$(candidate_version "$1")
    fi
    [[ -n $version ]] || die "apt has no package $1. Hutch builds on Debian 12 and 13."
    mkdir -p "${memo%/*}"
    echo "$version" >"$memo.$BASHPID"
    mv "$memo.$BASHPID" "$memo"
  fi
  cat "$memo"
}

# unpack_package NAME FOLDER: puts a package's files in FOLDER, and installs nothing.
unpack_package() (
  mkdir -p "$2"
  cd "$2" || exit
  apt-get download -o APT::Sandbox::User=root "$1"
  dpkg-deb --extract "$1"_*.deb .
  rm "$1"_*.deb
)
