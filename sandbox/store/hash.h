#pragma once

#include <memory>
#include <string>

#include "base/bytes.h"
#include "base/cancel.h"

struct XXH3_state_s;
struct evp_md_ctx_st;

namespace hutch {

// XXH3 with 128 bits, as hexadecimal digits. It finds damage at the speed of memory. It does not
// resist an adversary, so nothing that a guest wrote is ever named by it.
class Hasher {
 public:
  Hasher();

  void add(Bytes bytes);
  std::string digest() const;

 private:
  struct Free {
    void operator()(XXH3_state_s* state) const;
  };
  std::unique_ptr<XXH3_state_s, Free> state_;
};

std::string hash_of(std::string_view text);

// Reads from the descriptor's position to its end.
std::string hash_of_file(int file, const std::stop_token& stop = {});

// SHA-256, as hexadecimal digits, for input that an adversary may choose.
std::string sha256_of(std::string_view text);

// The same, for input that comes in pieces.
class Sha256 {
 public:
  Sha256();

  void add(Bytes bytes);
  // Call it once.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> state_;
};

}  // namespace hutch
