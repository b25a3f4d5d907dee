#include "service/oci/convert.h"

#include <tar.h>

#include "tests/unit/catch.h"
#include "tests/unit/service/oci/archives.h"

namespace hutch::oci {
namespace {

// As `docker save` writes it. `config` and `layer_name` go into the JSON as they are.
std::string docker_archive(const std::string& layer, std::string_view config,
                           std::string_view layer_name = "layer") {
  return tar_entry("layer", tar_file(layer)) +
         tar_entry("config", fmt::format(R"({{"config": {}}})", config)) +
         tar_entry("manifest.json",
                   fmt::format(R"([{{"Config": "config", "Layers": ["{}"]}}])", layer_name));
}

TEST_CASE_METHOD(Scratch, "an image's files and environment are unpacked") {
  const Path root = unpack(docker_archive(tar_entry("a/b", "text"), R"({"Env": ["A=1", "B=2"]})"));
  CHECK(read_file(root / "a/b") == "text");
  CHECK(read_file(root / "etc/hutch/environment") == "A=1\nB=2\n");
}

TEST_CASE_METHOD(Scratch, "a NUL in any string of an image's documents is refused") {
  const std::string archive =
      GENERATE(docker_archive(tar_entry("a"), R"({"WorkingDir": "/..\u0000"})"),
               docker_archive(tar_entry("a"), R"({"Env": ["A=1\u0000B=2"]})"),
               docker_archive(tar_entry("a"), "{}", R"(layer\u0000more)"),
               tar_entry("manifest.json", R"([{"Config": "manifest.json\u0000", "Layers": []}])"),
               tar_entry("oci-layout") +
                   tar_entry("index.json", R"({"manifests": [{"digest": "a:\u0000"}]})"));
  CHECK(mentions(error_of([&] { unpack(archive); }), "has a NUL character"));
}

TEST_CASE_METHOD(Scratch, "an error shows an archive's control characters escaped, and only once") {
  const auto [archive, shown] = GENERATE(table<std::string, std::string>({
      // In the words of std::filesystem, of the JSON writer, and of the unpacker.
      {docker_archive(tar_entry("\x1b[2J"), R"({"WorkingDir": "/\u001b[2J/a"})"), R"(\x1b[2J/a)"},
      {tar_entry("c", R"({"os": "a\u007f"})") +
           tar_entry("manifest.json", R"([{"Config": "c", "Layers": []}])"),
       R"("a\x7f")"},
      {tar_entry("\x1b", "", SYMTYPE, ".") + tar_entry("\x1b/a"), R"(unpack "\x1b/a")"},
  }));
  const Error error = error_of([&, &archive = archive] { unpack(archive); });
  CHECK(mentions(error, shown));
  CHECK_FALSE(mentions(error, "\x1b"));
}

}  // namespace
}  // namespace hutch::oci
