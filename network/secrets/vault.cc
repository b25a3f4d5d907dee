#include "network/secrets/vault.h"

#include <openssl/evp.h>

#include "base/random.h"
#include "network/openssl.h"

namespace hutch::network {
namespace {

// A sealed value is this version byte, the nonce, the ciphertext and the tag.
constexpr char kVersion = 1;
constexpr size_t kKeySize = 32;
constexpr size_t kNonceSize = 12;
constexpr size_t kTagSize = 16;

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  fill_random(to_mutable_bytes(bytes));
  return bytes;
}

class Cipher {
 public:
  enum Direction : uint8_t { kDecrypt, kEncrypt };

  Cipher(Direction direction, std::string_view key, std::string_view nonce,
         std::string_view purpose)
      : context_(check_openssl(EVP_CIPHER_CTX_new())) {
    check_openssl(EVP_CipherInit_ex(context_.get(), EVP_aes_256_gcm(), nullptr, unsigned_data(key),
                                    unsigned_data(nonce), direction));
    update(nullptr, purpose);
  }

  std::string transform(std::string_view input) {
    std::string output(input.size(), '\0');
    update(unsigned_data(output), input);
    return output;
  }

  std::string finish_encrypting() {
    std::string tag(kTagSize, '\0');
    check_openssl(finish());
    check_openssl(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_GET_TAG, kTagSize, tag.data()));
    return tag;
  }

  bool finish_decrypting(std::string tag) {
    check_openssl(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_SET_TAG, kTagSize, tag.data()));
    return finish() == 1;
  }

 private:
  void update(unsigned char* output, std::string_view input) {
    int size = 0;
    check_openssl(
        EVP_CipherUpdate(context_.get(), output, &size, unsigned_data(input), int_size(input)));
  }

  int finish() {
    unsigned char nothing = 0;
    int size = 0;
    return EVP_CipherFinal_ex(context_.get(), &nothing, &size);
  }

  Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> context_;
};

}  // namespace

std::string Vault::seal(std::string_view plain, std::string_view purpose) {
  const std::string nonce = random_bytes(kNonceSize);
  Cipher cipher(Cipher::kEncrypt, key(), nonce, purpose);
  const std::string encrypted = cipher.transform(plain);
  return kVersion + nonce + encrypted + cipher.finish_encrypting();
}

std::string Vault::unseal(std::string_view sealed, std::string_view purpose) {
  if (sealed.size() >= 1 + kNonceSize + kTagSize && sealed.front() == kVersion) {
    const std::string_view body = sealed.substr(1 + kNonceSize);
    Cipher cipher(Cipher::kDecrypt, key(), sealed.substr(1, kNonceSize), purpose);
    std::string plain = cipher.transform(body.substr(0, body.size() - kTagSize));
    if (cipher.finish_decrypting(std::string(body.substr(plain.size())))) {
      return plain;
    }
  }
  fail(ErrorCode::kMalformedData, "cannot decrypt {}: it is damaged, or {} is not its key", purpose,
       key_file_.native());
}

const std::string& Vault::key() {
  const std::lock_guard lock(mutex_);
  if (key_.empty()) {
    if (!std::filesystem::exists(key_file_)) {
      create_file_once(key_file_, random_bytes(kKeySize));
    }
    std::string key = read_file(key_file_);
    if (key.size() != kKeySize) {
      fail(ErrorCode::kMalformedData, "{} is no key for secrets: it must hold {} random bytes",
           key_file_.native(), kKeySize);
    }
    key_ = std::move(key);
  }
  return key_;
}

void create_file_once(const Path& path, std::string_view contents) {
  const Path folder = std::filesystem::absolute(path).parent_path();
  make_private_directories(folder);
  const Path draft = path.native() + "." + random_id();
  replace_file(draft, contents, Durability::kSynced);
  const int error_number = ::link(draft.c_str(), path.c_str()) == 0 ? 0 : errno;
  ::unlink(draft.c_str());
  if (error_number != 0 && error_number != EEXIST) {
    fail_errno(error_number, "create " + path.native());
  }
  sync_directory(folder);
  sync_directory(folder.parent_path());
}

}  // namespace hutch::network
