#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <type_traits>
#include <vector>

#include "hutch/hutch.h"
#include "hutch/hutch_c.h"

// What the C API gives to its caller, and hutch_free() takes back.

struct hutch_cancel {
  std::stop_source source;
};

struct hutch_home {
  std::shared_ptr<hutch::Home> home;
};

struct hutch_sandbox {
  std::shared_ptr<hutch::Sandbox> sandbox;
};

struct hutch_stream {
  hutch::ProcessOutput output;
};

namespace hutch::c_api {

// Owns all that one object of the caller's points to.
class Arena {
 public:
  template <typename T>
  T* keep(T value) {
    auto kept = std::make_shared<T>(std::move(value));
    kept_.push_back(kept);
    return kept.get();
  }

  char* text(std::string value) { return keep(std::move(value))->data(); }

  hutch_bytes bytes(std::string value) {
    const size_t size = value.size();
    return {text(std::move(value)), size};
  }

  // Moves the items into a new array, and this arena behind it. hutch_free() destroys both.
  template <typename T>
  T* give_array(std::span<T> items) && {
    static_assert(alignof(T) <= sizeof(Arena*) && std::is_nothrow_move_constructible_v<T>);
    const auto destroy = [count = items.size()](T* array) { std::destroy_n(array, count); };
    auto arena = std::make_unique<Arena>(std::move(*this));
    auto* const block = arena
                            ->keep(std::vector<Arena*>(
                                1 + (items.size_bytes() + sizeof(Arena*) - 1) / sizeof(Arena*)))
                            ->data();
    T* const array = reinterpret_cast<T*>(block + 1);
    std::uninitialized_move(items.begin(), items.end(), array);
    arena->object_ = std::shared_ptr<T>(array, destroy);
    block[0] = arena.release();
    return array;
  }

  template <typename T>
  T* give(T value) && {
    return std::move(*this).give_array(std::span(&value, 1));
  }

  // A list that ends in a null pointer.
  template <typename T>
  T** give_list(std::vector<T*> items) && {
    items.push_back(nullptr);
    return std::move(*this).give_array(std::span(items));
  }

  // The arena of what one of the three above has returned. Its address lies just before that.
  static Arena* behind(const void* object) { return static_cast<Arena* const*>(object)[-1]; }

 private:
  std::vector<std::shared_ptr<void>> kept_;
  // It lies in `kept_`, so it is destroyed first.
  std::shared_ptr<void> object_;
};

char* give_text(std::string text);
char** give_texts(const std::vector<std::string>& texts);

// Describes the exception that is being handled.
hutch_error* give_error() noexcept;

// Every function of the API is a call of this. It first clears the `results`.
hutch_error* attempt(const auto& work, auto**... results) noexcept try {
  ((results != nullptr ? void(*results = nullptr) : void()), ...);
  if (((results == nullptr) || ...)) {
    throw Error(ErrorCode::kInvalidArgument, "the place for a result is NULL");
  }
  work();
  return nullptr;
} catch (...) {
  return give_error();
}

}  // namespace hutch::c_api
