#include "bench/subject.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::bench {

void fail_command(const std::vector<std::string>& argv, std::string_view subject, int64_t status,
                  std::string_view errors) {
  constexpr size_t kMaxQuoted = 1000;
  errors = trim(errors);
  errors.remove_prefix(errors.size() - std::min(errors.size(), kMaxQuoted));
  fail(ErrorCode::kInvalidArgument, "{} exited with status {} in a guest of {}{}",
       quote(argv.front()), status, subject, errors.empty() ? "" : ": " + quote(errors));
}

bool Subject::has(std::string_view program) {
  const std::lock_guard lock(programs_mutex_);
  if (!programs_) {
    const std::string found =
        create()->run({"sh", "-c",
                       "for name in gcc git node perl python3 tar /usr/lib/hutch/interpreter; do "
                       "command -v $name >&2 && echo $name; done; :"});
    programs_.emplace();
    for (const std::string_view name : split(found, '\n')) {
      programs_->emplace(name);
    }
  }
  return programs_->contains(program);
}

}  // namespace hutch::bench
