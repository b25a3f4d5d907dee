#include "c-api/objects.h"

namespace hutch::c_api {
namespace {

// For when there is no memory to describe an error in. Its arena is null.
struct {
  Arena* arena = nullptr;
  hutch_error error{"out_of_memory", "this process is out of memory"};
} no_memory;

hutch_error* give_error(ErrorCode code, const char* message) noexcept try {
  Arena arena;
  const hutch_error error{arena.text(std::string(error_code_name(code))), arena.text(message)};
  return std::move(arena).give(error);
} catch (const std::bad_alloc&) {
  return &no_memory.error;
}

}  // namespace

char* give_text(std::string text) {
  return Arena().give_array(std::span(text.data(), text.size() + 1));
}

char** give_texts(const std::vector<std::string>& texts) {
  Arena arena;
  std::vector<char*> items;
  for (const std::string& text : texts) {
    items.push_back(arena.text(text));
  }
  return std::move(arena).give_list(std::move(items));
}

hutch_error* give_error() noexcept try { throw; } catch (const Error& error) {
  return give_error(error.code(), error.what());
} catch (const std::bad_alloc&) {
  return &no_memory.error;
} catch (const std::exception& error) {
  return give_error(ErrorCode::kInternal, error.what());
} catch (...) {
  return give_error(ErrorCode::kInternal, "an unknown exception");
}

}  // namespace hutch::c_api

using namespace hutch::c_api;

const char* hutch_version() {
  return HUTCH_VERSION;
}

void hutch_free(const void* object) {
  if (object != nullptr) {
    delete Arena::behind(object);
  }
}

hutch_error* hutch_cancel_new(hutch_cancel** cancel) {
  return attempt([&] { *cancel = Arena().give(hutch_cancel()); }, cancel);
}

void hutch_cancel_request(hutch_cancel* cancel) {
  if (cancel != nullptr) {
    cancel->source.request_stop();
  }
}
