#include <sys/stat.h>

#include "guest-agent/files/transfers.h"
#include "tests/unit/catch.h"
#include "tests/unit/guest-agent/rig.h"

namespace hutch {
namespace {

using agent::kPieceSize;

std::vector<std::string> paths_in(const GuestFiles& files, const std::string& path,
                                  uint32_t depth = 1) {
  std::vector<std::string> paths;
  FileListing listing = files.list(path, depth);
  while (const std::optional<FileInfo> info = listing.next()) {
    paths.push_back(info->path);
  }
  return paths;
}

std::string read_range(const GuestFiles& files, const std::string& path, FileRange range) {
  std::string bytes;
  FileReader reader = files.open(path, range);
  while (const std::optional<std::string> piece = reader.next()) {
    bytes += *piece;
  }
  return bytes;
}

TEST_CASE("a file of any size goes in and out unchanged, on one stream") {
  const size_t size = GENERATE(size_t{0}, 1, kPieceSize - 1, kPieceSize, kPieceSize * 2 + 1);
  const std::string contents = random_bytes(size, 1);
  AgentRig rig;
  const FileInfo info = rig.files().write("./a/b/file", contents);
  CHECK(info.path == rig.workspace() / "a/b/file");
  CHECK(info.size == size);
  CHECK(info.mode == 0644);
  CHECK((rig.files().read("a/b/file") == contents));
  CHECK(rig.streams_made() == 1);
  CHECK(rig.calls_in_flight() == 0);
}

TEST_CASE("a range is cut to the file") {
  AgentRig rig;
  rig.files().write("file", "0123456789");
  CHECK(read_range(rig.files(), "file", {2, 3}) == "234");
  CHECK(read_range(rig.files(), "file", {8, 100}) == "89");
  CHECK(read_range(rig.files(), "file", {3, 0}).empty());
  CHECK(read_range(rig.files(), "file", {UINT64_MAX, UINT64_MAX}).empty());
  CHECK(error_of([&] { rig.files().read("file", 9); }).code() == ErrorCode::kLimitExceeded);
}

TEST_CASE("an upload that was given up does not replace what was written since") {
  AgentRig rig;
  agent::Upload late(rig.workspace() / "file", {});
  late.append("given up");
  rig.files().write("file", "newer");
  std::stop_source given_up;
  given_up.request_stop();
  CHECK(error_of([&] { late.commit(given_up.get_token()); }).code() == ErrorCode::kCancelled);
  CHECK(rig.files().read("file") == "newer");
}

TEST_CASE("an upload shows nowhere until it is committed") {
  AgentRig rig;
  rig.files().write("file", "old");
  {
    FileWriter writer = rig.files().create("file");
    writer.write(random_bytes(3 * kPieceSize, 1));
    CHECK(paths_in(rig.files(), "") == std::vector<std::string>{"file"});
  }
  CHECK(rig.files().read("file") == "old");
  CHECK(paths_in(rig.files(), "") == std::vector<std::string>{"file"});
}

TEST_CASE("a download stays with the file that it opened") {
  AgentRig rig;
  const std::string contents = random_bytes(4 * kPieceSize, 1);
  rig.files().write("file", contents);
  FileReader reader = rig.files().open("file");
  rig.files().write("file", "new");
  std::string read;
  while (const std::optional<std::string> piece = reader.next()) {
    read += *piece;
  }
  CHECK((read == contents));
}

TEST_CASE("a write keeps the mode of the file and goes through its link") {
  AgentRig rig;
  const GuestFiles files = rig.files();
  files.make_symlink("bin/link", "../script");
  files.write("bin/link", "one", 0750);
  files.write("bin/link", "two");
  CHECK(files.read("script") == "two");
  CHECK(files.stat("bin/link").mode == 0750);
  CHECK(files.stat("bin/link", GuestFiles::Links::kDescribe).link_target == "../script");
}

TEST_CASE("a listing is sorted, goes as deep as asked, and enters no link") {
  AgentRig rig;
  const GuestFiles files = rig.files();
  files.write("b/c/d", "");
  files.write("a", "");
  files.make_symlink("link", "b");
  CHECK(paths_in(files, "") == std::vector<std::string>{"a", "b", "link"});
  CHECK(paths_in(files, ".", 2) == std::vector<std::string>{"a", "b", "b/c", "link"});
  CHECK(paths_in(files, "link", 9) == std::vector<std::string>{"c", "c/d"});
}

TEST_CASE("removing a tree follows no link") {
  AgentRig rig;
  const GuestFiles files = rig.files();
  files.write("kept/file", "");
  files.make_symlink("tree/deep/link", "../../kept");
  files.make_symlink("link", "kept");
  files.remove_tree("tree");
  files.remove_tree("link/");
  CHECK(paths_in(files, "", 9) == std::vector<std::string>{"kept", "kept/file"});
}

TEST_CASE("each failed file call has its code, and names the path") {
  AgentRig rig;
  const GuestFiles files = rig.files();
  files.write("folder/file", "");
  files.make_symlink("loop", "loop");
  REQUIRE(::mkfifo((rig.workspace() / "fifo").c_str(), 0600) == 0);
  const auto code_of = [](const auto& action) { return error_of(action).code(); };

  CHECK(mentions(error_of([&] { files.read("no\nsuch"); }), "/workspace/no\\nsuch\": No such"));
  CHECK(code_of([&] { files.read("missing"); }) == ErrorCode::kFileNotFound);
  CHECK(code_of([&] { files.rename("missing", "new/name"); }) == ErrorCode::kFileNotFound);
  CHECK(code_of([&] { files.remove_tree("missing"); }) == ErrorCode::kFileNotFound);
  CHECK(code_of([&] { files.read("folder"); }) == ErrorCode::kIsDirectory);
  CHECK(code_of([&] { files.write("folder", ""); }) == ErrorCode::kIsDirectory);
  CHECK(code_of([&] { files.write("new/", ""); }) == ErrorCode::kIsDirectory);
  CHECK(code_of([&] { files.list("folder/file"); }) == ErrorCode::kNotDirectory);
  CHECK(code_of([&] { files.write("folder/file/x", ""); }) == ErrorCode::kNotDirectory);
  CHECK(code_of([&] { files.make_directory("folder/file"); }) == ErrorCode::kNotDirectory);
  CHECK(code_of([&] { files.remove("folder"); }) == ErrorCode::kDirectoryNotEmpty);
  CHECK(code_of([&] { files.read("fifo"); }) == ErrorCode::kInvalidArgument);
  CHECK(code_of([&] { files.write("fifo", ""); }) == ErrorCode::kInvalidArgument);
  CHECK(code_of([&] { files.write("loop", ""); }) == ErrorCode::kInvalidArgument);
  CHECK(code_of([&] { files.read(std::string("a\0b", 3)); }) == ErrorCode::kInvalidArgument);
  CHECK(code_of([&] { files.remove_tree(""); }) == ErrorCode::kInvalidArgument);
  CHECK(code_of([&] { files.remove_tree("./"); }) == ErrorCode::kInvalidArgument);
  CHECK(code_of([&] { files.set_mode("folder", 010000); }) == ErrorCode::kInvalidArgument);
  CHECK(code_of([&] { files.as_user("nobody-here").stat(""); }) == ErrorCode::kInvalidArgument);
  CHECK(code_of([&] { files.read(std::string(5000, 'a')); }) == ErrorCode::kLimitExceeded);
  CHECK(code_of([&] { files.read(std::string(2 * kMiB, 'a')); }) == ErrorCode::kLimitExceeded);

  CHECK(paths_in(files, "") == std::vector<std::string>{"fifo", "folder", "loop"});
  CHECK(rig.streams_made() == 1);
}

TEST_CASE("transfers lose and repeat no byte, wherever their streams break") {
  const unsigned seed = GENERATE(range(0U, 4U));
  const std::string contents = random_bytes(8 * kPieceSize + seed, seed);
  AgentRig rig;
  rig.cut_streams(seed, 3 * kPieceSize);
  rig.files().write("file", contents);
  CHECK((read_file(rig.workspace() / "file") == contents));
  CHECK((rig.files().read("file") == contents));
  CHECK(rig.streams_made() > 4);
  CHECK(rig.streams_that_waited() == 0);
}

TEST_CASE("a long listing has each name once, wherever its streams break") {
  AgentRig rig;
  std::vector<std::string> names;
  for (int number = 1000; number < 3000; ++number) {
    names.push_back(std::to_string(number) + std::string(200, 'x'));
    write_file(rig.workspace() / names.back(), "");
  }
  rig.cut_streams(1, 150 * kKiB);
  CHECK((paths_in(rig.files(), "") == names));
  CHECK(rig.streams_made() > 2);
}

TEST_CASE("a change that cannot be made twice is made once, wherever its streams break") {
  AgentRig rig;
  rig.files().write("0", "contents");
  rig.cut_streams(GENERATE(range(0U, 4U)), 300);
  for (int number = 0; number < 40; ++number) {
    rig.files().rename(std::to_string(number), std::to_string(number + 1));
  }
  CHECK(read_file(rig.workspace() / "40") == "contents");
  CHECK(rig.streams_made() > 10);
}

TEST_CASE("an upload that the agent has forgotten fails, and writes nothing") {
  AgentRig rig;
  FileWriter writer = rig.files().create("file");
  writer.write(random_bytes(3 * kPieceSize, 1));
  rig.forget_calls();
  CHECK(mentions(error_of([&] { writer.commit(); }), "earlier state"));
  CHECK(paths_in(rig.files(), "").empty());
}

TEST_CASE("many threads share one client") {
  AgentRig rig;
  std::atomic<int> intact = 0;
  std::vector<std::jthread> threads;
  for (unsigned number = 0; number < 12; ++number) {
    threads.emplace_back([&, number] {
      const std::string contents = random_bytes(kPieceSize + number, number);
      rig.files().write("shared/" + std::to_string(number), contents);
      intact += rig.files().read("shared/" + std::to_string(number)) == contents ? 1 : 0;
    });
  }
  threads.clear();
  CHECK(intact == 12);
}

}  // namespace
}  // namespace hutch
