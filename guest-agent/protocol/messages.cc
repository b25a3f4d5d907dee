#include "guest-agent/protocol/messages.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::agent {

std::string summary_of(const Command& command) {
  constexpr size_t kMaxSize = 512;
  std::string summary = command.shell.substr(0, kMaxSize);
  for (const std::string& argument : command.argv) {
    summary += summary.empty() ? "" : " ";
    summary += argument;
    summary.resize(std::min(summary.size(), kMaxSize));
  }
  return summary;
}

void fail_id_is_taken(const ProcessInfo& holder) {
  fail(ErrorCode::kConflict,
       "the id {} belongs to {}, whose command, folder, variables, user, terminal, limits or "
       "input is different; choose another id",
       quote(holder.id), quote(holder.command.substr(0, 80)));
}

}  // namespace hutch::agent
