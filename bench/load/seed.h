#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/file.h"

// Fills the home of a service that is not running, far quicker than the service could.
namespace hutch::bench {

// Adds copies of a paused sandbox until there are `total` sandboxes. They share its layers, as
// forks do, and each has its own folder, manifest and rows.
void seed_sandboxes(const Path& home, const std::string& original, uint64_t total,
                    const std::function<void()>& check_in);

// Adds copies of the sandbox's first run, as if stopped sandboxes had run in the last 60 days.
void seed_charges(const Path& home, const std::string& original, uint64_t count,
                  const std::function<void()>& check_in);

}  // namespace hutch::bench
