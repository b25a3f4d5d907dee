#include "c-api/arguments.h"

#include <cstring>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::c_api {
namespace {

constexpr size_t kMaxOptionsSize = 4096;

}  // namespace

const std::shared_ptr<Home>& home_of(hutch_home* home) {
  if (home == nullptr) {
    fail(ErrorCode::kInvalidArgument, "the home is NULL");
  }
  return home->home;
}

Sandbox& sandbox_of(hutch_sandbox* sandbox) {
  if (sandbox == nullptr) {
    fail(ErrorCode::kInvalidArgument, "the sandbox is NULL");
  }
  return *sandbox->sandbox;
}

std::stop_token token_of(hutch_cancel* cancel) {
  return cancel == nullptr ? std::stop_token() : cancel->source.get_token();
}

std::string text_of(const char* text) {
  return text == nullptr ? "" : text;
}

std::string_view bytes_at(const void* data, size_t size) {
  if (data == nullptr && size > 0) {
    fail(ErrorCode::kInvalidArgument, "the data is NULL, and its size is {}", size);
  }
  return {static_cast<const char*>(data), size};
}

std::vector<std::string> texts_of(const char* const* list) {
  std::vector<std::string> texts;
  for (; list != nullptr && *list != nullptr; ++list) {
    texts.emplace_back(*list);
  }
  return texts;
}

std::map<std::string, std::string> pairs_of(const char* const* list) {
  std::map<std::string, std::string> pairs;
  for (const std::string& entry : texts_of(list)) {
    const size_t equals = entry.find('=');
    if (equals == entry.npos) {
      fail(ErrorCode::kInvalidArgument, "{} is not KEY=VALUE",
           quote(entry.substr(0, kMaxNameSize)));
    }
    pairs[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  return pairs;
}

void check_flags(uint64_t flags, uint64_t known) {
  if ((flags & ~known) != 0) {
    fail(ErrorCode::kUnsupported, "Hutch {} lacks the flags {:#x}; upgrade it", HUTCH_VERSION,
         flags & ~known);
  }
}

// As copy_struct_from_user() does for Linux's extensible system calls.
void copy_options(const void* given, void* known, size_t known_size) {
  if (given == nullptr) {
    return;
  }
  const size_t size = *static_cast<const size_t*>(given);
  if (size == 0 || size % sizeof size != 0 || size > kMaxOptionsSize) {
    fail(ErrorCode::kInvalidArgument,
         "set the first field of the options to their size, and not {}", size);
  }
  if (bytes_at(given, size).find_first_not_of('\0', known_size) != std::string_view::npos) {
    fail(ErrorCode::kUnsupported, "the options set a field that Hutch {} lacks; upgrade it",
         HUTCH_VERSION);
  }
  std::memcpy(known, given, std::min(size, known_size));
}

}  // namespace hutch::c_api
