#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "c-api/objects.h"

// Reads what the C API's caller passes. Each function throws kInvalidArgument for a mistake.
namespace hutch::c_api {

const std::shared_ptr<Home>& home_of(hutch_home* home);
Sandbox& sandbox_of(hutch_sandbox* sandbox);
std::stop_token token_of(hutch_cancel* cancel);

std::string text_of(const char* text);
std::string_view bytes_at(const void* data, size_t size);
std::vector<std::string> texts_of(const char* const* list);
// Each entry is KEY=VALUE.
std::map<std::string, std::string> pairs_of(const char* const* list);

// Numbers beyond 32 bits become one that the library refuses as too large, or takes for no limit.
inline uint32_t narrowed(uint64_t number) {
  return std::min<uint64_t>(number, UINT32_MAX);
}

void check_flags(uint64_t flags, uint64_t known);
void copy_options(const void* given, void* known, size_t known_size);

// The fields that the caller's struct lacks are zero. So are all of them for a null pointer.
template <typename Options>
Options options_of(const Options* given) {
  Options options{};
  copy_options(given, &options, sizeof options);
  return options;
}

}  // namespace hutch::c_api
