#!/bin/bash
# Usage, as root and in a scratch folder: javascript.sh OUTPUT
# Fills OUTPUT with the default image's /opt/node: Node.js from Debian's testing, and npm, pnpm, Bun
# and Node.js's TypeScript library from their makers' npm packages.
#
# That Node.js needs a newer C library than Debian 13's. It gets its own copy of each library, since
# upgrading the image's would stop apt from installing the packages that must match them.
set -euo pipefail
umask 022
readonly output=$1
readonly NPM=npm@11.21.3 PNPM=pnpm@10.34.11 BUN=@oven/bun-linux-x64-baseline@1.4.5 AMARO=amaro@1.3.0
readonly LIBRARIES=$PWD/testing/usr/lib/x86_64-linux-gnu LOADER=ld-linux-x86-64.so.2

# Testing's lists expire after a week, and a mirror may be older. They are still signed.
unpack_testing() {
  mmdebstrap --mode=chrootless --variant=extract --aptopt='Acquire::Check-Valid-Until "false"' \
    --include=nodejs,libnode-dev,npm forky testing
}

add_node() {
  mkdir -p "$output"/{bin,include,lib,modules,share}
  cp testing/usr/bin/node "$output/bin"
  "$LIBRARIES/$LOADER" --library-path "$LIBRARIES" --list testing/usr/bin/node |
    awk '$2 == "=>" { print $3 }' | xargs cp --target-directory "$output/lib"
  # The C library keeps these as stubs, and addons that were linked for older ones still name them.
  cp "$LIBRARIES"/lib{dl.so.2,pthread.so.0,rt.so.1,util.so.1} "$output/lib"
  patchelf --set-interpreter "/opt/node/lib/$LOADER" --force-rpath --set-rpath /opt/node/lib \
    "$output/bin/node"
  # It loads a few built-in modules by their paths, where Debian 13's packages would put older ones.
  LC_ALL=C sed -i 's|/usr/share/nodejs/|/opt/node/modules/|g' "$output"/lib/libnode.so.*
  cp -RL testing/usr/share/nodejs/{acorn,acorn-walk,undici} "$output/modules"
  cp -RL testing/usr/include/node "$output/include"
  (cd testing/usr/share && cp --parents doc/{nodejs,lib*,node-acorn,node-undici}/copyright \
    "$output/share")
}

# Debian's npm fetches them, with this host's name servers, roots and npm settings.
add_npm_packages() {
  local registry name
  mkdir -p testing/{etc,packed}
  cp -L /etc/{hosts,resolv.conf} testing/etc
  cp -L /etc/ssl/certs/ca-certificates.crt testing/roots.pem || touch testing/roots.pem
  registry=$(npm config get registry 2>/dev/null || true)
  HOME=/packed NODE_EXTRA_CA_CERTS=/roots.pem unshare --root=testing --wd=/packed \
    /usr/bin/node /usr/bin/npm pack --silent ${registry:+"--registry=$registry"} \
    "$NPM" "$PNPM" "$BUN" "$AMARO"
  for name in npm pnpm amaro; do
    mkdir -p "$output/lib/node_modules/$name"
    tar --extract --no-same-owner --file testing/packed/"$name"-*.tgz --strip-components 1 \
      --directory "$output/lib/node_modules/$name"
  done
  tar --extract --no-same-owner --file testing/packed/oven-bun-*.tgz --strip-components 1 \
    --directory "$output" package/bin/bun
  ln -s ../lib/node_modules/npm/bin/npm-cli.js "$output/bin/npm"
  ln -s ../lib/node_modules/npm/bin/npx-cli.js "$output/bin/npx"
  ln -s ../lib/node_modules/pnpm/bin/pnpm.cjs "$output/bin/pnpm"
  ln -s bun "$output/bin/bunx"
  # So that what `sudo npm install --global` installs is on the PATH.
  echo prefix=/usr/local >"$output/lib/node_modules/npm/npmrc"
}

rm -rf --one-file-system testing
unpack_testing
ln -s usr/lib64 testing/lib64 2>/dev/null || true
add_node
add_npm_packages
rm -rf --one-file-system testing
