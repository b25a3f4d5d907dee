// An image's import: tar files, and the OCI and Docker documents around them. Nothing outside the
// root may change, and all that is said must be safe to print.

#include <sys/stat.h>
#include <tar.h>

#include <array>

#include "http/json.h"
#include "hutch/error.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/service/oci/archives.h"

namespace hutch::fuzz {
namespace {

using namespace std::string_view_literals;
using http::Json;
using oci::tar_entry;

// Paths are made of a few words, so that entries meet each other. This runs without fakeroot, so no
// link can lead further than the scratch folder, and no entry is a device.
std::string any_path(Input& input) {
  constexpr std::array kWords{"a"sv,     "b"sv,          "\x1b[2J"sv,      "etc"sv,   "victim"sv,
                              ".wh.a"sv, ".wh.victim"sv, ".wh..wh..opq"sv, "hutch"sv, "workspace"sv,
                              "."sv,     ".."sv,         ".wh..."sv,       "..\0"sv,  "a\0"sv};
  std::string path;
  for (uint32_t left = 1 + input.below(2); left > 0; --left) {
    path += kWords[input.below(input.one_in(4) ? kWords.size() : 5)];
    path += left > 1 ? "/" : "";
  }
  return path;
}

std::string any_entries(Input& input) {
  constexpr std::array kTypes{REGTYPE, REGTYPE, DIRTYPE, SYMTYPE, SYMTYPE, LNKTYPE, FIFOTYPE};
  constexpr std::array kTargets{"a", "a/victim", "../outside", "../outside/victim"};
  std::string entries;
  for (uint32_t left = 1 + input.below(4); left > 0; --left) {
    const char type = kTypes[input.below(kTypes.size())];
    const std::string path = any_path(input);
    const bool is_link = type == SYMTYPE || type == LNKTYPE;
    const char* const target = is_link ? kTargets[input.below(kTargets.size())] : "";
    std::string entry = tar_entry(path, type == REGTYPE ? "contents" : "", type, target);
    if (input.one_in(16)) {
      // The size and the time.
      entry[124 + input.below(24)] = input.any<char>();
      entry = oci::with_checksum(entry);
    }
    entries += entry;
  }
  return entries;
}

std::string any_document(Input& input, std::string_view name, const Json& json) {
  return tar_entry(name, input.one_in(12) ? input.damage(json.dump()) : json.dump());
}

std::string any_image(Input& input) {
  std::string entries;
  for (const char* name : {"blobs/x/lower", "blobs/x/upper"}) {
    const std::string layer = oci::tar_file(any_entries(input));
    entries += tar_entry(name, layer.substr(0, input.one_in(16) ? input.below(1500) : layer.npos));
  }
  const Json config = Json::Object{{"Env", Json::Array{"A=" + any_path(input) + input.text(1)}},
                                   {"WorkingDir", any_path(input)}};
  entries += any_document(input, "blobs/x/config", Json::Object{{"config", config}});
  if (input.one_in(2)) {
    const Json manifest = Json::Object{{"Config", "blobs/x/config"},
                                       {"Layers", Json::Array{"blobs/x/lower", "blobs/x/upper"}}};
    return entries + any_document(input, "manifest.json", Json::Array(1, manifest));
  }
  const auto blob = [](const char* digest) { return Json(Json::Object{{"digest", digest}}); };
  const Json manifest = Json::Object{{"config", blob("x:config")},
                                     {"layers", Json::Array{blob("x:lower"), blob("x:upper")}}};
  entries += any_document(input, "blobs/x/manifest", manifest);
  const Json index = Json::Object{{"manifests", Json::Array(1, blob("x:manifest"))}};
  return entries + tar_entry("oci-layout") + any_document(input, "index.json", index);
}

std::string describe_outside(const Path& scratch) {
  std::string description;
  for (const Path& path : {scratch, scratch / "outside", scratch / "outside/victim"}) {
    struct stat status{};
    require(::lstat(path.c_str(), &status) == 0);
    description += fmt::format("{} {} ", status.st_mode, status.st_uid);
    if (path != scratch) {
      description += fmt::format("{} {} {}.{} ", status.st_nlink, status.st_size,
                                 status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    }
  }
  return description + std::to_string(std::distance(
                           std::filesystem::directory_iterator(scratch / "outside"), {}));
}

void require_printable(const std::string& message) {
  require(
      std::ranges::none_of(message, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }));
}

}  // namespace

void run(Input& input) {
  const oci::Scratch scratch;
  make_private_directories(scratch.path() / "outside");
  replace_file(scratch.path() / "outside/victim", "kept", Durability::kCached);
  const std::string before = describe_outside(scratch.path());
  try {
    if (input.one_in(4)) {
      scratch.unpack(any_entries(input), require_printable);
    } else {
      const Path environment =
          scratch.unpack(any_image(input), require_printable) / "etc/hutch/environment";
      require(read_file(environment).find('\0') == std::string::npos);
    }
  } catch (const Error& error) {
    require_printable(error.what());
  }
  require(describe_outside(scratch.path()) == before);
}

}  // namespace hutch::fuzz
