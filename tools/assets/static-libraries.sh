# shellcheck shell=bash
# For tools/link-static: the two libraries of which Debian has no archive that will do. It has none
# of libmnl, and its libcurl.a needs Kerberos, which cannot be linked statically.

# shellcheck disable=SC2034 # Read by tools/asset.
readonly LINK_INTO=static-libraries

inputs() {
  without_comments "$ROOT/tools/assets/static-libraries.sh"
  pkg-config --modversion openssl
}

build_curl() {
  local unwanted=({CURL_USE_{LIBPSL,LIBSSH2,PKGCONFIG},CURL_{ZLIB,BROTLI,ZSTD},USE_{NGHTTP2,LIBIDN2}}"=OFF")
  cmake -S sources/curl-*/ -B objects -G Ninja -DCMAKE_BUILD_TYPE=MinSizeRel -DHTTP_ONLY=ON \
    -DBUILD_SHARED_LIBS=OFF -DBUILD_CURL_EXE=OFF -DBUILD_TESTING=OFF -DBUILD_EXAMPLES=OFF \
    -DBUILD_LIBCURL_DOCS=OFF -DBUILD_MISC_DOCS=OFF -DCMAKE_UNITY_BUILD=ON -DPICKY_COMPILER=OFF \
    -DCURL_USE_OPENSSL=ON -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=none "${unwanted[@]/#/-D}"
  ninja -C objects
  cp objects/lib/libcurl.a "$1"
}

build_libmnl() (
  cd sources/libmnl-*/ || exit
  ./configure --enable-static --disable-shared --with-pic --without-doxygen
  make -C src
  cp src/.libs/libmnl.a "$1"
)

produce() {
  stage sources "curl libmnl" unpack_sources sources curl libmnl
  rm -rf objects
  build_curl "$1"
  build_libmnl "$1"
}
