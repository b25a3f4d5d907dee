#include <tar.h>

#include <set>

#include "tests/unit/catch.h"
#include "tests/unit/service/oci/archives.h"

namespace hutch::oci {
namespace {

using Paths = std::set<std::string>;

Paths paths_in(const Node& folder, const std::string& prefix = "") {
  Paths paths;
  for (const auto& [name, child] : folder.children) {
    paths.insert(prefix + name);
    paths.merge(paths_in(*child, prefix + name + "/"));
  }
  return paths;
}

Paths paths_after(const std::vector<std::string>& layers) {
  return paths_in(tree_of(layers).root());
}

std::string folder(std::string_view name) {
  return tar_entry(name, "", DIRTYPE);
}

std::string link(std::string_view name, std::string_view target) {
  return tar_entry(name, "", SYMTYPE, target);
}

std::string with_long_name(const std::string& name) {
  return tar_entry("././@LongLink", name, 'L') + tar_entry("short");
}

TEST_CASE("a link on an entry's path resolves inside the image") {
  const std::string target = GENERATE("usr/bin", "/usr/bin", "../../../usr/./bin");
  CHECK(paths_after({folder("usr/bin") + link("bin", target), tar_entry("bin/hello")}) ==
        Paths{"bin", "usr", "usr/bin", "usr/bin/hello"});
}

TEST_CASE("a folder that replaces a link leaves the link's target alone") {
  CHECK(paths_after({tar_entry("usr/ls") + link("bin", "usr"),
                     folder("bin") + tar_entry("bin/.wh..wh..opq") + tar_entry("bin/new")}) ==
        Paths{"bin", "bin/new", "usr", "usr/ls"});
}

TEST_CASE("a whiteout hides what lower layers made, and nothing of its own layer") {
  CHECK(paths_after({tar_entry("a/old") + tar_entry("b/old") + tar_entry("c"),
                     tar_entry("a/new") + tar_entry("a/.wh..wh..opq") + tar_entry(".wh.b") +
                         tar_entry("c") + tar_entry(".wh.c") + tar_entry(".wh.none")}) ==
        Paths{"a", "a/new", "c"});
}

TEST_CASE("a hard link keeps its file when a later layer replaces the other name") {
  const Tree tree =
      tree_of({tar_entry("a", "old"), tar_entry("b", "", LNKTYPE, "a"), tar_entry("a", "newer")});
  CHECK(tree.root().children.at("b")->entry.size == 3);
  CHECK(tree.root().children.at("b")->layer == 0);
  CHECK(tree.root().children.at("a")->entry.size == 5);
}

TEST_CASE("an entry that no file system could have is refused by name, safe to print") {
  std::string deep;
  for (int depth = 0; depth < 2000; ++depth) {
    deep += "d/";
  }
  const auto [entries, cause] = GENERATE_COPY(table<std::string, std::string>({
      {tar_entry("\x1b/../a"), R"("\x1b/../a" has ".." in its path)"},
      {with_long_name(deep + "file"), "is more than 1000 folders deep"},
      {with_long_name(deep + deep), "has a path of more than 4095 bytes"},
      {with_long_name(std::string(256, 'n')), "has a name of more than 255 bytes"},
      {link("loop", "loop") + tar_entry("loop/a"), "loop of symbolic links"},
      {tar_entry("a", "", LNKTYPE, "none"), "is a hard link to \"none\""},
      {folder("d") + tar_entry("d/a", "", LNKTYPE, "d"), "is a hard link to \"d\""},
  }));
  CHECK(mentions(error_of([&, &entries = entries] { tree_of({entries}); }), cause));
}

TEST_CASE("an empty layer has no entries, however it is written") {
  CHECK(read_index(layer_of(GENERATE(std::string(), tar_file(""))).get()).empty());
}

TEST_CASE("a layer is refused at the header that takes it past its allowance") {
  const std::string header = tar_entry("big", std::string(kMiB, 'x')).substr(0, kTarBlock);
  CHECK(error_of([&] { layer_of(header, kMiB); }).code() == ErrorCode::kLimitExceeded);
}

TEST_CASE("a layer that is written as a tar and read again is the same file") {
  const std::string xattr = "30 SCHILY.xattr.user.note=a\nb\n";
  const Fd first = layer_of(tar_file(
      folder("./") + tar_entry("pax", xattr, 'x') + tar_entry("a/b", "text") + link("l", "a") +
      tar_entry("h", "", LNKTYPE, "a/b") + tar_entry("a/.wh.c") + tar_entry("p", "", FIFOTYPE)));
  REQUIRE(read_index(first.get()).at(1).xattrs == std::vector<Xattr>{{"user.note", "a\nb"}});
  std::string tar;
  Output output([&](Bytes more) { tar += to_string_view(more); });
  layer_to_tar(first.get(), output);
  output.flush();
  CHECK(read_index(layer_of(tar).get()) == read_index(first.get()));
}

}  // namespace
}  // namespace hutch::oci
