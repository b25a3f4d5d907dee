# shellcheck shell=bash
# For tests: Debian 13's registry, filled with the images of tests/images/make.sh, and a root file
# system that has Podman.

# shellcheck source=tools/host_kernel.sh
source "$ROOT/tools/host_kernel.sh"
# shellcheck disable=SC2034 # Read by tools/asset.
readonly LINK_INTO=oci NEEDS_ROOT=yes
readonly TOOLS=buildah,busybox-static,crun,docker-registry,netavark,podman,skopeo,umoci

inputs() {
  without_comments "$ROOT"/{tools/assets/test-images.sh,tests/images/make.sh,images/docker/Dockerfile}
  without_comments "$ROOT"/images/interpreter/{Dockerfile,*.py,*.sh}
}

bootstrap() {
  as_root unshare --mount mmdebstrap --mode=root --variant=apt --include="$TOOLS" trixie debian
  as_root unshare --mount mmdebstrap --mode=root --variant=apt trixie debian/base.tar
}

produce() {
  stage debian "$TOOLS" bootstrap
  copy_programs "$1/registry" debian/usr/bin/docker-registry
  as_root cp --dereference /etc/resolv.conf debian/etc
  as_root cp "$ROOT"/{tests/images/make.sh,images/docker/Dockerfile} debian
  as_root rm -rf debian/interpreter
  as_root mkdir debian/interpreter
  as_root cp --dereference "$ROOT"/images/interpreter/{Dockerfile,*.py,*.sh} debian/interpreter
  as_root cp --dereference /etc/ssl/certs/ca-certificates.crt debian/roots.pem
  # shellcheck disable=SC2016 # The inner shell expands it.
  as_root unshare --mount --pid --fork sh -ec '
    mount --bind debian debian
    for each in dev sys; do mount --rbind /$each debian/$each; done
    mount -t proc proc debian/proc
    chroot debian bash /make.sh'
  as_root mv debian/made/{storage,archives} "$1"
  as_root rm -rf --one-file-system debian/made
  as_root mke2fs -q -t ext4 -d debian "$1/podman.ext4" 6G
  as_root chown -R "$(id -u):$(id -g)" "$1"
}
