# shellcheck shell=bash
# For tests: Debian 13's nginx, to stand in front of the service.

# shellcheck source=tools/host_kernel.sh
source "$ROOT/tools/host_kernel.sh"
# shellcheck disable=SC2034 # Read by tools/asset.
readonly LINK_INTO=proxies

inputs() {
  without_comments "$ROOT"/tools/{assets/nginx.sh,host_kernel.sh}
}

produce() {
  stage debian nginx unpack_debian trixie nginx debian
  copy_programs "$1/nginx" debian/usr/sbin/nginx
}
