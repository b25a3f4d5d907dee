// hutch-image ARCHIVE OUTPUT: makes an EROFS image, with its scratch files beside OUTPUT.
// `hutch image import` runs it under fakeroot. Both paths are absolute.

#include <sys/stat.h>

#include <clocale>
#include <cstdio>

#include "service/oci/convert.h"

namespace {

void print_line(const std::string& text) {
  std::fprintf(stderr, "hutch: %s\n", text.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    print_line("hutch-image is started by Hutch itself; try `hutch image import`");
    return 2;
  }
  // libarchive gives names in the locale's encoding.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  ::umask(022);
  try {
    const hutch::Path output = argv[2];
    const hutch::Path root = hutch::oci::unpack_root(argv[1], output.parent_path(), print_line);
    hutch::oci::make_erofs(root, output);
    return 0;
  } catch (const std::exception& error) {
    print_line(error.what());
    return 1;
  }
}
