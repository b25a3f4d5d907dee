#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <string>

#include "base/bytes.h"
#include "base/file.h"

// Runs hutch-image, the program at `helper`. Each call throws the helper's complaint as
// kInvalidArgument or kLimitExceeded, and passes on what its callbacks throw.
namespace hutch::oci {

using Sink = std::function<void(Bytes)>;
// Gives all its bytes to the sink.
using Source = std::function<void(const Sink&)>;

// `layer` is called on another thread. The source is read to its end even if the helper stops
// before that, so that the source can check it, unless the helper has met the allowance.
void convert_tar(const Path& helper, const Source& tar, uint64_t allowance, const Sink& layer);

void export_tar(const Path& helper, int layer, const Sink& tar);

// `kinds` is as in helper_protocol.h. The helper writes nothing until it has merged all, so only
// `stop` can end it sooner.
void merge_layers(const Path& helper, std::span<const int> layers, const std::string& kinds,
                  std::string_view config, const Sink& image, const std::stop_token& stop);

}  // namespace hutch::oci
