#!/bin/sh
# Gives an image what E2B's templates expect. Exits with 3 if some programs are still missing.
set -eu

missing() {
  for program in bash curl git gzip pgrep ss sudo tar useradd; do
    command -v $program >/dev/null || echo $program
  done
}

install_programs() {
  common='bash ca-certificates curl git gzip sudo tar'
  # shellcheck disable=SC2086 # It is a list.
  if command -v apt-get >/dev/null; then
    apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes \
      --no-install-recommends $common iproute2 passwd procps
  elif command -v apk >/dev/null; then
    apk add --no-cache $common iproute2 procps shadow
  elif command -v dnf >/dev/null; then
    dnf install --assumeyes --allowerasing $common iproute procps-ng shadow-utils
  fi
}

[ -z "$(missing)" ] || install_programs || true
if ! command -v bash >/dev/null || ! command -v useradd >/dev/null; then
  echo 'a template needs bash and useradd, which this image lacks and could not install'
  exit 1
fi
id user >/dev/null 2>&1 || useradd --create-home --shell /bin/bash user
mkdir -p /etc/sudoers.d
[ -e /etc/sudoers.d/user ] || echo 'user ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
if [ -n "$(missing)" ]; then
  echo "Warning: these programs could not be installed: $(missing | tr '\n' ' ')"
  exit 3
fi
