#pragma once

// fmt::format(). It was in the lighter core.h until fmt 11, which added base.h.
#if __has_include(<fmt/base.h>)
#include <fmt/format.h>
#else
#include <fmt/core.h>
#endif
