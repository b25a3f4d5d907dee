#include "hutch/sandbox_types.h"

#include <array>

namespace hutch {

std::string_view state_name(SandboxState state) {
  constexpr std::array kNames{"running", "paused", "crashed", "stopped"};
  return kNames.at(static_cast<size_t>(state));
}

}  // namespace hutch
