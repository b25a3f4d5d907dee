// The key, the authority and the secrets, under damage and on a disk that fails.

#include <sys/resource.h>
#include <sys/syscall.h>

#include <csignal>

#include "base/temporary_folder.h"
#include "tests/unit/catch.h"
#include "tests/unit/network/secret_bed.h"

namespace {

// When this counts down to zero, that fsync fails.
std::atomic<int> syncs_until_failure = 0;

}  // namespace

extern "C" int fsync(int fd) {
  if (syncs_until_failure > 0 && --syncs_until_failure == 0) {
    errno = EIO;
    return -1;
  }
  return static_cast<int>(::syscall(SYS_fsync, fd));
}

namespace hutch::network {
namespace {

constexpr const char* kSecretFile = "secrets/scope-/KEY.secret";

void flip_bit(const Path& file, size_t offset = 20) {
  std::string contents = read_file(file);
  contents.at(offset) ^= 1;
  write_file(file, contents);
}

struct Files {
  // Opens the files afresh, as a new process would.
  std::unique_ptr<Hub> open() const {
    return std::make_unique<Hub>(HubOptions{.helper = helper_path(), .folder = folder});
  }

  std::map<Path, std::string> contents() const {
    std::map<Path, std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      files[entry] = entry.is_directory() ? "" : read_file(entry);
    }
    return files;
  }

  // Leaves only the files that the first release knew.
  void make_old() const { std::filesystem::remove(folder / "key.check"); }

  TemporaryFolder temporary;
  Path folder = temporary.path() / "network";
};

void store(Hub& hub, const std::string& value, const std::string& key = "KEY") {
  hub.secrets().set("", key, value, {"one.test"});
}

std::string value_in(Hub& hub) {
  return hub.secrets().find_for({.secrets = {"KEY"}}, "one.test", 443).at(0).value;
}

TEST_CASE_METHOD(Files, "nothing is read or written with a damaged or missing key") {
  store(*open(), kValue);
  if (GENERATE(false, true)) {
    make_old();
  }
  const std::string key = read_file(folder / "key");
  if (GENERATE(false, true)) {
    flip_bit(folder / "key");
  } else {
    std::filesystem::remove(folder / "key");
  }
  const auto before = contents();

  const auto hub = open();
  const std::string name = folder / "key";
  CHECK(mentions(error_of([&] { store(*hub, "rotated"); }), name));
  CHECK(mentions(error_of([&] { store(*hub, "another", "NEW"); }), name));
  CHECK(mentions(error_of([&] { hub->authority().certificate(); }), name));
  CHECK(mentions(error_of([&] { hub->vault().seal("text", "a tunnel"); }), name));
  CHECK(mentions(error_of([&] { value_in(*hub); }), name));
  CHECK((contents() == before));

  write_file(folder / "key", key);
  CHECK(value_in(*hub) == kValue);
  store(*hub, "rotated");
  CHECK(value_in(*open()) == "rotated");
}

TEST_CASE_METHOD(Files, "a damaged key is noticed though all that it sealed is kept elsewhere") {
  const std::string sealed = open()->vault().seal("text", "a tunnel");
  if (GENERATE(false, true)) {
    make_old();
    open()->vault().unseal(sealed, "a tunnel");
  }
  flip_bit(folder / "key");
  CHECK(mentions(error_of([&] { store(*open(), kValue); }), (folder / "key").native()));
}

TEST_CASE_METHOD(Files, "a flipped bit anywhere in a sealed file is an error that names it") {
  store(*open(), kValue);
  const std::string root = open()->authority().certificate();
  const auto before = contents();
  const auto hub = open();
  const auto damage_each_byte = [&](const Path& file, const auto& read) {
    const std::string whole = read_file(file);
    for (size_t offset = 0; offset < whole.size(); ++offset) {
      flip_bit(file, offset);
      REQUIRE(mentions(error_of(read), file.native()));
      flip_bit(file, offset);
    }
    write_file(file, "");
    CHECK(mentions(error_of(read), file.native()));
    write_file(file, whole);
  };
  damage_each_byte(folder / kSecretFile, [&] { value_in(*hub); });
  damage_each_byte(folder / "authority", [&] { hub->authority().certificate(); });
  CHECK((contents() == before));
  CHECK(value_in(*hub) == kValue);
  CHECK(hub->authority().certificate() == root);
}

TEST_CASE("a guest's connection that needs a damaged secret is denied, with the file's name") {
  SecretBed bed;
  const auto server = World::get().serve_https("one.test", bed.echo());
  const Path file = bed.hub().options().folder / kSecretFile;
  flip_bit(file);
  error_of([&] { bed.connect_tls("one.test"); });
  CHECK(contains(bed.last_reason(), file.native()));
  flip_bit(file);
  ask(*bed.connect_tls("one.test"), request_with(kPlaceholder));
  CHECK(bed.last_seen() == kValue);
}

TEST_CASE("a failed sync is an error, and leaves the old secret or the new") {
  const bool is_first = GENERATE(true, false);
  for (int failing = 1;; ++failing) {
    const Files files;
    const auto hub = files.open();
    if (!is_first) {
      store(*hub, kValue);
    }
    syncs_until_failure = failing;
    bool has_thrown = false;
    try {
      store(*hub, "rotated");
      hub->authority().certificate();
    } catch (const Error&) {
      has_thrown = true;
    }
    const bool has_failed = syncs_until_failure.exchange(0) == 0;
    REQUIRE(has_thrown == has_failed);
    if (!has_failed) {
      CHECK(failing > 2);
      break;
    }
    if (!is_first) {
      const std::string value = value_in(*files.open());
      CHECK((value == kValue || value == "rotated"));
    }
    store(*hub, "again");
    CHECK(value_in(*files.open()) == "again");
    CHECK(hub->authority().certificate() == files.open()->authority().certificate());
  }
}

TEST_CASE_METHOD(Files, "a copied secret that cannot be deleted is an Error that names its file") {
  make_private_directories(folder / kSecretFile / "in-the-way");
  CHECK(mentions(error_of([&] { open()->secrets().set_sealed("", "KEY", ""); }), kSecretFile));
}

TEST_CASE_METHOD(Files, "a relative key file in a deleted working directory is an Error") {
  const Fd old_directory = open_file(".", O_PATH);
  const std::shared_ptr<void> go_back(nullptr,
                                      [&](void*) { CHECK(::fchdir(old_directory.get()) == 0); });
  make_private_directories(folder);
  std::filesystem::current_path(folder);
  std::filesystem::remove(folder);
  CHECK(mentions(error_of([] { Vault("relative-key").seal("text", "a tunnel"); }), "relative-key"));
}

TEST_CASE_METHOD(Files, "a write that finds no room changes nothing") {
  const auto hub = open();
  const auto store_without_room = [&] {
    rlimit usual{};
    ::getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit small{.rlim_cur = 16, .rlim_max = usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &small);
    const auto restore = [&](void*) {
      ::setrlimit(RLIMIT_FSIZE, &usual);
      std::signal(SIGXFSZ, handler);
    };
    const std::shared_ptr<void> limited(nullptr, restore);
    store(*hub, "rotated");
  };
  error_of(store_without_room);
  CHECK(contents().empty());
  store(*hub, kValue);
  const auto before = contents();
  error_of(store_without_room);
  CHECK((contents() == before));
  CHECK(value_in(*hub) == kValue);
}

}  // namespace
}  // namespace hutch::network
