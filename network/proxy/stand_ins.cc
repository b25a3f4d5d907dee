#include "network/proxy/stand_ins.h"

#include <openssl/sha.h>

#include <array>

namespace hutch::network {

Address stand_in_for(std::string_view name) {
  std::array<uint8_t, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const uint8_t*>(name.data()), name.size(), hash.data());
  hash[0] = 240 + (hash[0] % 8);
  return Address(bytes_of(hash).first(sizeof(in_addr)));
}

bool is_stand_in(const Address& address) {
  static const Prefix kStandIns = Prefix::of("240.0.0.0/5");
  return kStandIns.contains(address);
}

}  // namespace hutch::network
