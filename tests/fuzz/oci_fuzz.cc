// All that an image's maker controls: layers, their index, the OCI documents, references, a
// registry's challenge and buildah's last line; and the records that are stored of them. Each error
// must be safe to print.

#include <tar.h>

#include <array>
#include <map>

#include "base/codec.h"
#include "base/erofs.h"
#include "http/json.h"
#include "hutch/error.h"
#include "sandbox/image_name.h"
#include "service/fleet/image_build.h"
#include "service/oci/helper/erofs_image.h"
#include "service/oci/registry.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/service/oci/archives.h"

namespace hutch::fuzz {
namespace {

using namespace std::string_view_literals;
using http::Json;
using oci::tar_entry;

// Paths are made of a few words, so that entries meet each other.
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
  constexpr std::array kTargets{"a", "a/victim", "/b", "../../etc"};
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

std::string damaged(Input& input, const std::string& bytes) {
  return input.one_in(3) ? input.damage(bytes) : bytes;
}

void merge_any_layers(Input& input) {
  std::vector<Fd> files;
  std::vector<oci::LayerInput> layers;
  uint64_t shared_size = 0;
  for (uint32_t left = 1 + input.below(3); left > 0; --left) {
    const std::string tar = oci::tar_file(any_entries(input));
    Fd file = oci::layer_of(tar.substr(0, input.one_in(16) ? input.below(1500) : tar.npos), kMiB);
    if (input.one_in(8)) {
      // The index is in the last block.
      write_at(file.get(), file_size(file.get()) - oci::kImageBlockSize + input.below(200),
               to_bytes(input.text(2)));
    }
    layers.push_back({file.get(), input.one_in(2)});
    shared_size += layers.back().is_shared ? file_size(file.get()) : 0;
    files.push_back(std::move(file));
  }
  std::string bytes;
  oci::Output output([&](Bytes more) { bytes += to_string_view(more); });
  oci::write_image(layers, encode(ImageConfig{.user = "app"}), output);
  output.flush();
  const Fd image = make_memory_file(bytes);
  require(read_erofs_superblock(image.get()).blocks * oci::kImageBlockSize ==
          bytes.size() + shared_size);
  require(read_image_config(image.get()).value().user == "app");
  read_image_config(make_memory_file(input.damage(bytes.substr(0, 24)) + bytes.substr(24)).get());
}

void read_any_documents(Input& input) {
  std::map<std::string, std::string> blobs;
  const auto add = [&](const Json& document) {
    const std::string text = damaged(input, document.dump());
    blobs[oci::digest_of(text)] = text;
    return Json(Json::Object{{"digest", oci::digest_of(text)}, {"size", text.size()}});
  };
  const Json config = Json::Object{{"Env", Json::Array{"A=" + any_path(input)}},
                                   {"WorkingDir", any_path(input)},
                                   {"Volumes", Json::Object{{any_path(input), Json::Object()}}}};
  const Json manifest = Json::Object{{"config", add(Json::Object{{"config", config}})},
                                     {"layers", Json::Array(1, add("layer"))}};
  const Json index = Json::Object{{"manifests", Json::Array(1, add(manifest))}};
  const oci::ImagePlan plan =
      oci::plan_image(damaged(input, index.dump()),
                      [&](const oci::Descriptor& blob, bool) { return blobs[blob.digest]; });
  require(oci::parse_config(plan.config).working_folder.starts_with('/'));
}

void read_any_names(Input& input) {
  oci::parse_challenge(input.damage(R"(Bearer realm="https://a/b",service=c)"));
  missing_image_in(input.damage("Error: creating build container: a: image not known"));
  const std::string text =
      input.damage(input.one_in(2) ? "docker.io/library/a:b" : "[::1]:5/a.b/c");
  const Reference reference = parse_reference(text);
  require(parse_reference(normal_image_name(text)) == reference);
  require(normal_image_name(normal_image_name(text)) == normal_image_name(text));
}

void read_any_record(Input& input) try {
  const std::string line =
      input.damage(
          R"({"version":1,"scope":"","name":"a","origin":"built","is_public":false,"digest":"",)"
          R"("created_ms":1,"image_layers":[],)"
          R"("image":{"name":"a","hash":"b","size":1,"changed_ns":2,"shared":true}})"
          "\n"
          R"({"config":"","layers":[]})") +
      "\n";
  parse_image_record(line + hash_of(line) + "\n", "record");
} catch (const Error& error) {
  // The store is the service's own, so this message may show what the file holds.
  require(error.code() == ErrorCode::kSnapshotDamaged || error.code() == ErrorCode::kUnsupported);
}

}  // namespace

void run(Input& input) {
  constexpr std::array kTasks{merge_any_layers, merge_any_layers, read_any_documents,
                              read_any_names, read_any_record};
  try {
    kTasks[input.below(kTasks.size())](input);
  } catch (const Error& error) {
    require(std::ranges::none_of(std::string_view(error.what()),
                                 [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }));
  }
}

}  // namespace hutch::fuzz
