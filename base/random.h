#pragma once

#include <string>

#include "base/bytes.h"

namespace hutch {

// From the kernel's cryptographic generator.
void fill_random(MutableBytes buffer);

// `byte_count` random bytes as lower-case hexadecimal digits.
std::string random_id(size_t byte_count = 8);

}  // namespace hutch
