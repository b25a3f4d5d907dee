#include "sandbox/lifecycle/template_progress.h"

namespace hutch {

TemplateProgress::Report::~Report() {
  if (entry_) {
    const std::lock_guard lock(progress_.mutex_);
    progress_.entries_.erase(*entry_);
  }
}

void TemplateProgress::Report::begin(std::string_view step) {
  const std::lock_guard lock(progress_.mutex_);
  if (!entry_) {
    entry_ = progress_.entries_.insert(progress_.entries_.end(), {.shape = shape_});
  }
  (*entry_)->step = step;
}

std::vector<TemplateProgress::Entry> TemplateProgress::entries() const {
  const std::lock_guard lock(mutex_);
  return {entries_.begin(), entries_.end()};
}

}  // namespace hutch
