#pragma once

#include <functional>
#include <memory>
#include <string_view>

struct z_stream_s;

namespace hutch::api::e2b {

// Unpacks gzip as it arrives, in bounded memory.
class Gunzip {
 public:
  explicit Gunzip(std::function<void(std::string_view bytes)> consume);

  void add(std::string_view packed);
  // Throws if the data is cut short.
  void finish() const;

 private:
  std::function<void(std::string_view)> consume_;
  std::shared_ptr<z_stream_s> stream_;
  bool has_ended_ = false;
};

}  // namespace hutch::api::e2b
