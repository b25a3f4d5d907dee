#!/bin/bash
# Usage, as root and in a scratch folder: build.sh OUTPUT
set -euo pipefail
umask 022
readonly recipe=${0%/*} output=$1
# shellcheck source=tools/common.sh
source "$recipe/../../tools/common.sh"

list_packages() {
  without_comments "$recipe/packages.txt"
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
  cp -a javascript/. root/opt/node
  ln -s /opt/node/bin/{npm,npx,pnpm,bun,bunx} root/usr/local/bin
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

stage debian "$({ list_packages && without_comments "$recipe/excluded.txt"; } | digest)" bootstrap
stage javascript "$(without_comments "$recipe/javascript.sh" | digest)" \
  "$recipe/javascript.sh" "$PWD/javascript"

echo "adding the user and settings"
rm -rf --one-file-system root
cp -a debian root
rm -f root/etc/{hostname,resolv.conf,ssh/ssh_host_*,dpkg/dpkg.cfg.d/99mmdebstrap} root/var/cache/debconf/*-old
tar --create --directory "$recipe/files" --owner 0 --group 0 --mode u+w,go=rX . |
  tar --extract --directory root
add_javascript
add_user
remove_python_tests
inside bash <"$recipe/matplotlib.sh"

# base/erofs.h explains the options that let a guest map the image. File times are kept, because
# Python ignores a .pyc whose source's time has changed.
echo "writing the image"
mkfs.erofs --quiet --preserve-mtime -Enoinline_data -U 68757463-6800-4000-8000-000000000002 \
  "$output" root
rm -rf --one-file-system root
