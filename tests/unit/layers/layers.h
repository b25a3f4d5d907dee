#pragma once

#include <functional>
#include <string>

#include "base/file.h"
#include "layers/layer.h"

namespace hutch {

// A layer in memory, with the blocks that `fill` adds.
inline Fd make_layer(const std::function<void(LayerWriter&)>& fill) {
  std::string contents;
  LayerWriter writer([&](Bytes bytes) { contents += to_string_view(bytes); });
  fill(writer);
  writer.finish();
  return make_memory_file(contents);
}

}  // namespace hutch
