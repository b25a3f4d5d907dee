# shellcheck shell=bash
# The host's packages: installing them with apt, or else saying what to install.

# Prints the lines of the named sections of packages.txt.
packages_for() {
  local section
  for section in "$@"; do
    awk -v wanted="[$section]" '/^\[/ { on = $1 == wanted; next } on && /^[a-z0-9]/' \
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
}

# is_present SIGN: see packages.txt.
is_present() {
  case $1 in
    pc:*) pkg-config --exists "${1#pc:}" ;;
    '<'*) g++ -E -x c++ - <<<"#include $1" ;;
    /*) [[ -e $1 ]] ;;
    *) command -v "$1" ;;
  esac &>/dev/null
}

# Reads lines of packages.txt, and ends ./dev with a list of those that this host lacks.
require_by_hand() {
  local package sign list=
  while read -r package sign; do
    is_present "$sign" || list+=$'\n'"  ${sign#pc:} (in Debian, ${package##*|})"
  done
  [[ -z $list ]] || die "install these, which ./dev cannot do on this system, and run it again:$list
Hutch links glibc, libstdc++, liburing, libfdt and Boost.URL statically, so those need their .a files."
}

# A mirror that is down matters only if a package is then missing, and that has its own message.
update_package_lists() {
  need_root "Updating apt's package lists"
  as_root apt-get update -qq >&2 || true
}

# Other distributions may have apt as a tool, with no packages of their own in it.
has_apt() {
  [[ -f /etc/debian_version ]] && command -v apt-get >/dev/null
}

# install_packages SECTION...
install_packages() (
  local wanted missing package found chosen=() unknown=
  if ! has_apt; then
    packages_for "$@" | require_by_hand
    return
  fi
  mapfile -t wanted < <(packages_for "$@" | awk '{ print $1 }')
  mapfile -t missing < <(missing_packages "${wanted[@]}")
  ((${#missing[@]} > 0)) || return 0

  lock apt
  update_package_lists
  for package in "${missing[@]}"; do
    found=$(first_available "$package")
    if [[ -n $found ]]; then
      chosen+=("$found")
    else
      unknown+=$(packages_for "$@" | awk -v name="$package" '$1 == name')$'\n'
    fi
  done
  printf %s "$unknown" | require_by_hand
  ((${#chosen[@]} > 0)) || return 0
  say "will install with apt: ${chosen[*]}"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-remove \
    --no-install-recommends -o DPkg::Lock::Timeout=600 "${chosen[@]}" </dev/null >&2
)
