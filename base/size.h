#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hutch/units.h"

namespace hutch {

// Reads "4G", "4GB", "4 GiB", "1.5g" or a number of bytes. Every unit is a power of 1024.
uint64_t parse_size(std::string_view text);

// For example "512 MiB" or "1.5 GiB".
std::string format_size(uint64_t bytes);

constexpr uint64_t round_up(uint64_t value, uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace hutch
