# shellcheck shell=bash
# For tests: Debian 13's Squid, with its default configuration, to stand between the service and the
# outside. This build of it can also intercept TLS.

# shellcheck source=tools/host_kernel.sh
source "$ROOT/tools/host_kernel.sh"
# shellcheck disable=SC2034 # Read by tools/asset.
readonly LINK_INTO=proxies

inputs() {
  without_comments "$ROOT"/tools/{assets/squid.sh,host_kernel.sh}
}

produce() {
  stage debian squid unpack_debian trixie squid-openssl debian
  copy_programs "$1/squid" debian/usr/sbin/squid-openssl \
    debian/usr/lib/squid/{basic_ncsa_auth,security_file_certgen}
  cp --recursive --dereference debian/etc/squid/squid.conf debian/usr/share/squid/mime.conf \
    debian/usr/share/squid/errors/templates "$1/squid"
}
