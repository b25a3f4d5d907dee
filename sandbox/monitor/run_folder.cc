#include "sandbox/monitor/run_folder.h"

namespace hutch {

void RunFolder::tidy(std::optional<uint64_t> running_generation) const {
  std::error_code ignored;
  for (const Path& file : std::filesystem::directory_iterator(path_, ignored)) {
    const bool is_scratch = file.filename().native().starts_with("scratch-");
    const bool stays = running_generation ? !is_scratch || file == scratch(*running_generation)
                                          : file == manifest();
    if (!stays) {
      std::filesystem::remove(file, ignored);
    }
  }
}

}  // namespace hutch
