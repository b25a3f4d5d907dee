#pragma once

#include <functional>
#include <string>

#include "base/codec.h"
#include "layers/memory_changes.h"
#include "vmm/process/protocol.h"

namespace hutch::vmm {

// Returns the reply's body, or throws its error.
using Perform = std::function<std::string(Request request, Decoder& argument)>;

// Receives one request, and sends its reply. Returns false if the supervisor has hung up.
bool answer_request(int socket, const Perform& perform);

void write_changes(const MemoryChanges& changes, const Fd& pipe);

[[noreturn]] void fail_unknown(Request request);

}  // namespace hutch::vmm
