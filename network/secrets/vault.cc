#include "network/secrets/vault.h"

#include <openssl/evp.h>

#include "base/random.h"
#include "network/openssl.h"

namespace hutch::network {
namespace {

// A sealed value is this version byte, the nonce, the ciphertext and the tag.
constexpr char kVersion = 1;
constexpr size_t kVaultKeySize = 32;
constexpr size_t kNonceSize = 12;
constexpr size_t kSealTagSize = 16;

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
    std::string tag(kSealTagSize, '\0');
    check_openssl(finish());
    check_openssl(
        EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_GET_TAG, kSealTagSize, tag.data()));
    return tag;
  }

  bool finish_decrypting(std::string tag) {
    check_openssl(
        EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_SET_TAG, kSealTagSize, tag.data()));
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

std::string encrypt(std::string_view key, std::string_view plain, std::string_view purpose) {
  const std::string nonce = random_bytes(kNonceSize);
  Cipher cipher(Cipher::kEncrypt, key, nonce, purpose);
  const std::string encrypted = cipher.transform(plain);
  return kVersion + nonce + encrypted + cipher.finish_encrypting();
}

std::optional<std::string> decrypt(std::string_view key, std::string_view sealed,
                                   std::string_view purpose) {
  if (sealed.size() < 1 + kNonceSize + kSealTagSize || sealed.front() != kVersion) {
    return std::nullopt;
  }
  const std::string_view body = sealed.substr(1 + kNonceSize);
  Cipher cipher(Cipher::kDecrypt, key, sealed.substr(1, kNonceSize), purpose);
  std::string plain = cipher.transform(body.substr(0, body.size() - kSealTagSize));
  if (!cipher.finish_decrypting(std::string(body.substr(plain.size())))) {
    return std::nullopt;
  }
  return plain;
}

}  // namespace

Vault::Vault(Path key_file, Path check_file, Lister list)
    : key_file_(std::move(key_file)),
      check_{std::move(check_file), "the check of the key"},
      list_(std::move(list)) {}

std::string Vault::seal(std::string_view plain, std::string_view purpose) {
  const std::lock_guard lock(mutex_);
  if (key_.empty()) {
    key_ = find_or_make_key();
  }
  write_check_file();
  return encrypt(key_, plain, purpose);
}

std::string Vault::unseal(std::string_view sealed, std::string_view purpose, const Path& origin) {
  const std::lock_guard lock(mutex_);
  const std::string key = key_.empty() ? read_key() : key_;
  std::optional<std::string> plain = decrypt(key, sealed, purpose);
  if (!plain) {
    fail(ErrorCode::kMalformedData,
         "cannot decrypt {}: {} is damaged, or {} is damaged or is not its key. Put back a copy "
         "from a backup",
         purpose, origin.empty() ? "it" : origin.native(), key_file_.native());
  }
  if (std::exchange(key_, key).empty()) {
    try {
      write_check_file();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): reading must work on a full disk.
    }
  }
  return std::move(*plain);
}

std::string Vault::read_key() const {
  std::optional<std::string> key = read_file_if_present(key_file_);
  if (!key) {
    fail(ErrorCode::kMalformedData,
         "{}, the key for secrets, is missing. Put it back, or give its place to --secrets-key",
         key_file_.native());
  }
  if (key->size() != kVaultKeySize) {
    fail(ErrorCode::kMalformedData, "{} is no key for secrets: it must hold {} random bytes",
         key_file_.native(), kVaultKeySize);
  }
  return std::move(*key);
}

std::string Vault::find_or_make_key() const {
  std::vector<SealedFile> files = list_ ? list_() : std::vector<SealedFile>();
  files.insert(files.begin(), check_);
  std::optional<Path> unopened;
  for (const auto& [path, purpose] : files) {
    if (const std::optional<std::string> sealed = read_file_if_present(path)) {
      if (std::string key = read_key(); decrypt(key, *sealed, purpose)) {
        return key;
      }
      unopened = path;
    }
  }
  if (unopened) {
    fail(ErrorCode::kMalformedData,
         "{} is damaged or is not the key for secrets, since it opens no file such as {}. Put "
         "back a copy from a backup or, to give up all secrets, delete the folder {}",
         key_file_.native(), unopened->native(), check_.path.parent_path().native());
  }
  if (!read_file_if_present(key_file_)) {
    create_file_once(key_file_, random_bytes(kVaultKeySize));
  }
  return read_key();
}

void Vault::write_check_file() const {
  if (!check_.path.empty() && !read_file_if_present(check_.path)) {
    create_file_once(check_.path, encrypt(key_, "", check_.purpose));
  }
}

void create_file_once(const Path& path, std::string_view contents) {
  std::error_code error;
  const Path folder = std::filesystem::absolute(path, error).parent_path();
  if (error) {
    fail_errno(error.value(), "create " + path.native());
  }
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
