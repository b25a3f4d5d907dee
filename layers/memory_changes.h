#pragma once

#include <vector>

#include "base/mapping.h"
#include "layers/layer_stack.h"

namespace hutch {

// What may differ between a memory and its stack of layers. It needs no descriptor, so a child
// process can write the changes out of its copy of the memory. The stack must outlive it.
class MemoryChanges {
 public:
  // Pages to compare with the stack, or with `zero`, pages that the guest has given up. They come
  // in rising order.
  using Candidates = std::vector<Extent>;

  MemoryChanges(Bytes memory, const LayerStack& stack, Candidates candidates);

  // Writes a whole layer of the pages that differ. Nothing may write to the memory meanwhile.
  // `page_sink` gets parts of the memory itself, and then `index_sink` gets the layer's end.
  void write(const LayerWriter::Sink& page_sink, const LayerWriter::Sink& index_sink) const;

 private:
  Bytes memory_;
  const LayerStack& stack_;
  std::vector<Mapping> layers_;
  Candidates candidates_;
};

}  // namespace hutch
