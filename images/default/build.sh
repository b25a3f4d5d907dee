#!/bin/bash
# Usage, as root and in a scratch folder: build.sh OUTPUT [JAVASCRIPT]
# Writes OUTPUT.erofs, and OUTPUT.node, which names the image's Node.js. JAVASCRIPT is a conda
# environment with Node.js and Bun; without one, the image takes Debian's Node.js.
set -euo pipefail
umask 022
readonly recipe=${0%/*} output=$1 javascript=${2:-}
# shellcheck source=tools/common.sh
source "$recipe/../../tools/common.sh"

list_packages() {
  without_comments "$recipe/packages.txt"
  [[ -n $javascript ]] || printf '%s\n' nodejs npm
}

# In a mount namespace of its own, mmdebstrap leaves no mounts behind even if it is killed.
bootstrap() {
  unshare --mount mmdebstrap --mode=root --variant=apt --include="$(list_packages | paste -sd,)" \
    --dpkgopt="$recipe/excluded.txt" --dpkgopt=force-unsafe-io trixie debian
}

inside() {
  env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin LANG=C.UTF-8 \
    unshare --mount --pid --fork --root=root --wd=/ --mount-proc "$@"
}

add_javascript() {
  local program
  cp -a --no-preserve=ownership "$javascript" root/opt/javascript
  rm -rf root/opt/javascript/{conda-meta,man,share/{doc,man}}
  find root/opt/javascript/include -mindepth 1 -maxdepth 1 ! -name node -exec rm -r {} +
  find root/opt/javascript -name '*.a' -delete
  for program in node npm npx; do
    ln -s "/opt/javascript/bin/$program" "root/usr/local/bin/$program"
  done
  ln -s /opt/javascript/bin/bun root/usr/local/bin/bun
  ln -s /opt/javascript/bin/bun root/usr/local/bin/bunx
  # So that what `sudo npm install --global` installs is on the PATH.
  mkdir -p root/opt/javascript/etc
  echo prefix=/usr/local >root/opt/javascript/etc/npmrc
}

add_user() {
  inside useradd --uid 1000 --create-home --shell /bin/bash user
  echo prefix=/home/user/.local >root/home/user/.npmrc
  # Python puts this folder on its path only if it exists when the interpreter starts.
  inside runuser -u user -- sh -c 'python3 -m site --user-site | xargs mkdir -p'
  mkdir root/workspace
  chown -R 1000:1000 root/home/user root/workspace
  chmod 440 root/etc/sudoers.d/user
}

# excluded.txt cannot leave the tests out, because py3compile fails unless every file that a package
# lists is there.
remove_python_tests() {
  local package
  for package in matplotlib numpy pandas sympy; do
    find "root/usr/lib/python3/dist-packages/$package" -name tests -prune -exec rm -r {} +
    sed -i '\|/tests\(/.*\)\?$|d' root/var/lib/dpkg/info/python3-"$package"*.list
  done
}

# Work that would otherwise be done again in every sandbox.
fill_caches() {
  inside runuser -u user -- python3 -c 'import matplotlib.pyplot'
}

describe_node() {
  if [[ -n $javascript ]]; then
    echo "Node.js $(inside node --version) and Bun $(inside bun --version), from conda-forge"
  else
    echo "Node.js $(inside node --version) from Debian, and no Bun"
  fi
}

stage debian "$({ list_packages && without_comments "$recipe/excluded.txt"; } | digest)" bootstrap

echo "adding the user and settings"
rm -rf --one-file-system root
cp -a debian root
rm -f root/etc/{hostname,resolv.conf,dpkg/dpkg.cfg.d/99mmdebstrap} root/var/cache/debconf/*-old
tar --create --directory "$recipe/files" --owner 0 --group 0 --mode u+w,go=rX . |
  tar --extract --directory root
[[ -z $javascript ]] || add_javascript
add_user
remove_python_tests
fill_caches
describe_node >"$output.node"

# base/erofs.h explains the options that let a guest map the image. File times are kept, because
# Python ignores a .pyc whose source's time has changed.
echo "writing the image"
mkfs.erofs --quiet --preserve-mtime -Enoinline_data -U 68757463-6800-4000-8000-000000000002 \
  "$output.erofs" root
rm -rf --one-file-system root
