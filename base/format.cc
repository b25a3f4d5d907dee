// Debian has no static libfmt, and the monitor and the agent are static. fmt::format() passes
// numbers and strings to fmt::vformat(), so that one function is compiled here, once, from fmt's
// header-only form. The rest of fmt, such as print(), join() and chrono.h, would not link.

#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace hutch {
namespace {

[[gnu::used]] std::string (*const kKeepVformat)(fmt::string_view, fmt::format_args) = fmt::vformat;

}  // namespace
}  // namespace hutch
