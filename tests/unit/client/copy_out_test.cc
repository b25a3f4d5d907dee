#include "base/file_type_names.h"
#include "base/random.h"
#include "client/copy.h"
#include "client/remote_files.h"
#include "folders/stream.h"
#include "http/server.h"
#include "http/socket.h"
#include "tests/unit/catch.h"

namespace hutch::client {
namespace {

namespace fs = std::filesystem;

folders::Piece entry(const std::string& path, const std::string& type,
                     const std::string& bytes = "from the guest") {
  return {.path = path, .type = file_type_named(type), .mode = 06755, .bytes = bytes};
}

// Copies from a service whose guest lists whatever the test likes.
struct CopyFixture {
  CopyFixture() {
    fs::create_directories(target);
    fs::create_directories(outside);
    replace_file(outside / "victim", "safe", Durability::kCached);
  }
  CopyFixture(const CopyFixture&) = delete;
  CopyFixture& operator=(const CopyFixture&) = delete;
  ~CopyFixture() { fs::remove_all(root); }

  void copy(const std::vector<folders::Piece>& entries) const {
    std::string stream;
    folders::append_piece(stream, entry("", "directory"));
    for (const folders::Piece& piece : entries) {
      folders::append_piece(stream, piece);
    }
    folders::append_end(stream);
    const auto answer = [&](http::Exchange& exchange) {
      const std::string route = http::parse_target(exchange.request().target).segments.back();
      exchange.respond({}, route == "stat" ? R"({"type": "directory"})" : stream);
    };
    std::vector<http::Listener> listeners;
    listeners.push_back({http::listen_privately(root / "socket"), http::admit_all(answer)});
    const http::Server server(std::move(listeners));
    Client client(ServiceAddress::of_socket(root / "socket"));
    copy_out(RemoteFiles({client, "box"}), "folder", target, {});
  }

  bool outside_is_untouched() const {
    return read_file(outside / "victim") == "safe" &&
           std::distance(fs::directory_iterator(outside), {}) == 1;
  }

  Path root = fs::temp_directory_path() / ("hutch-copy-" + random_id());
  Path target = root / "target";
  Path outside = root / "outside";
};

TEST_CASE("a name that leaves the folder is refused") {
  const CopyFixture fixture;
  for (const std::string& name :
       {std::string("../../outside/victim"), std::string("a/../../../outside/victim"),
        (fixture.outside / "victim").native(), std::string(".."), std::string("..\0x/y", 6)}) {
    CAPTURE(name);
    CHECK(mentions(error_of([&] { fixture.copy({entry(name, "file")}); }), "outside the folder"));
    CHECK(fixture.outside_is_untouched());
  }
}

TEST_CASE("nothing is written through a link") {
  const CopyFixture fixture;
  const folders::Piece link = entry("link", "symlink", fixture.outside);
  CHECK_THROWS_AS(fixture.copy({link, entry("link/victim", "file")}), Error);
  CHECK_THROWS_AS(fixture.copy({link, entry("link", "directory"), entry("link/new", "directory")}),
                  Error);
  CHECK_THROWS_AS(fixture.copy({entry("", "symlink", fixture.outside), entry("victim", "file")}),
                  Error);
  fixture.copy({entry("file", "symlink", fixture.outside / "victim"), entry("file", "file")});
  CHECK(read_file(fixture.target / "folder/file") == "from the guest");
  CHECK(fixture.outside_is_untouched());
}

TEST_CASE("a link that an earlier copy left is not followed either") {
  const CopyFixture fixture;
  fs::create_directory_symlink(fixture.outside, fixture.target / "folder");
  CHECK_THROWS_AS(fixture.copy({entry("victim", "file")}), Error);
  CHECK(fixture.outside_is_untouched());
}

TEST_CASE("a file keeps its permissions but not its set-id bits") {
  const CopyFixture fixture;
  fixture.copy({entry("program", "file")});
  const fs::perms mode = fs::status(fixture.target / "folder/program").permissions();
  CHECK((mode & (fs::perms::set_uid | fs::perms::set_gid | fs::perms::owner_exec)) ==
        fs::perms::owner_exec);
}

}  // namespace
}  // namespace hutch::client
