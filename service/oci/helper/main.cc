// hutch-image: see service/oci/helper_protocol.h.

#include <unistd.h>

#include <cstdio>

#include "base/fail.h"
#include "base/text.h"
#include "service/oci/helper/confinement.h"
#include "service/oci/helper/erofs_image.h"
#include "service/oci/helper/tar.h"
#include "service/oci/helper_protocol.h"

namespace hutch::oci {
namespace {

void make_image(std::string_view kinds, Output& output) {
  std::string config;
  read_in_chunks(STDIN_FILENO, [&](Bytes chunk) { config += to_string_view(chunk); });
  std::vector<LayerInput> layers;
  for (const char kind : kinds) {
    layers.push_back(
        {kFirstLayerDescriptor + static_cast<int>(layers.size()), kind == kSharedLayer});
  }
  write_image(layers, config, output);
}

void run(std::string_view task, std::string_view argument) {
  Output output([](Bytes bytes) { write_all(STDOUT_FILENO, bytes); });
  if (task == "layer") {
    tar_to_layer(STDIN_FILENO, parse_integer<uint64_t>(argument).value_or(0), output);
  } else if (task == "tar") {
    layer_to_tar(STDIN_FILENO, output);
  } else if (task == "image") {
    make_image(argument, output);
  } else {
    fail(ErrorCode::kInvalidArgument, "hutch-image is started by Hutch itself; try `hutch image`");
  }
  output.flush();
}

}  // namespace
}  // namespace hutch::oci

int main(int argc, char** argv) {
  try {
    hutch::oci::confine_to_descriptors();
    hutch::oci::run(argc > 1 ? argv[1] : "", argc > 2 ? argv[2] : "");
    return 0;
  } catch (const hutch::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return error.code() == hutch::ErrorCode::kLimitExceeded ? hutch::oci::kExitOverLimit : 1;
  } catch (const std::bad_alloc&) {
    std::fputs("it has too many files to hold in memory\n", stderr);
    return hutch::oci::kExitOverLimit;
  }
}
