#include "base/size.h"

#include <array>
#include <charconv>
#include <cmath>

#include "base/fail.h"
#include "base/text.h"

namespace hutch {
namespace {

struct Unit {
  std::string_view name;
  uint64_t bytes;
};

constexpr std::array<Unit, 4> kUnits{{{"TiB", kTiB}, {"GiB", kGiB}, {"MiB", kMiB}, {"KiB", kKiB}}};

std::optional<uint64_t> parse_unit(std::string_view text) {
  const std::string suffix = to_lower(text);
  if (suffix.empty() || suffix == "b") {
    return 1;
  }
  for (const Unit& unit : kUnits) {
    const std::string name = to_lower(unit.name);
    if (name.starts_with(suffix) || suffix == std::string{name.front(), 'b'}) {
      return unit.bytes;
    }
  }
  return std::nullopt;
}

}  // namespace

uint64_t parse_size(std::string_view text) {
  text = trim(text);
  const char* const end = text.data() + text.size();
  double number = 0;
  const auto parsed = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  const std::optional<uint64_t> unit = parse_unit(trim({parsed.ptr, end}));
  if (parsed.ec != std::errc() || !unit || !std::isfinite(number) || number < 0) {
    fail(ErrorCode::kInvalidArgument, "'{}' is not a size; write it as 512MiB or 4G", text);
  }
  const double bytes = number * static_cast<double>(*unit);
  if (bytes > 0x1p53) {
    fail(ErrorCode::kLimitExceeded, "the size '{}' is too large", text);
  }
  return std::llround(bytes);
}

std::string format_size(uint64_t bytes) {
  for (const Unit& unit : kUnits) {
    if (bytes >= unit.bytes) {
      const double count = static_cast<double>(bytes) / static_cast<double>(unit.bytes);
      return fmt::format("{:.{}f} {}", count, bytes % unit.bytes == 0 ? 0 : 1, unit.name);
    }
  }
  return fmt::format("{} B", bytes);
}

}  // namespace hutch
