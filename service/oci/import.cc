#include "service/oci/import.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "service/oci/layer_file.h"

// The archive is converted as though it were a layer. If it then proves to hold an image, its files
// are read from the result, so this process never reads a tar.
namespace hutch::oci {
namespace {

using http::Json;

// The index of an archive that holds an image is far smaller.
constexpr uint64_t kMaxArchiveIndexSize = 4 * kMiB;

class ArchiveFiles {
 public:
  explicit ArchiveFiles(Fd file) : file_(std::move(file)) {
    try {
      for (Entry& entry : read_index(file_.get(), kMaxArchiveIndexSize)) {
        entries_[entry.path] = std::move(entry);
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kLimitExceeded) {
        throw;
      }
    }
  }

  bool has(const std::string& path) const { return entries_.contains(path); }

  bool holds_image() const {
    const auto is_of_a_system = [](const auto& named) {
      const std::string top = named.first.substr(0, named.first.find('/'));
      return top == "bin" || top == "etc" || top == "usr";
    };
    return (has("manifest.json") || has("oci-layout")) &&
           std::ranges::none_of(entries_, is_of_a_system);
  }

  // `docker save` stores a repeated layer as a link to its first copy.
  const Entry& find(const std::string& name) const {
    Path path = name;
    for (int links = 0; links < 8; ++links) {
      const auto found = entries_.find(path.lexically_normal());
      if (found == entries_.end()) {
        break;
      }
      const Entry& entry = found->second;
      if (S_ISREG(entry.mode)) {
        return entry;
      }
      path = entry.is_hard_link() ? Path(entry.target) : path.parent_path() / entry.target;
    }
    fail(ErrorCode::kInvalidArgument, "the archive names {}, and has no such file", quote(name));
  }

  void read(const Entry& entry, const Sink& sink) const {
    std::vector<std::byte> piece;
    for (uint64_t done = 0; done < entry.size; done += piece.size()) {
      piece.resize(std::min(entry.size - done, kMiB));
      read_at(file_.get(), entry.offset + done, piece);
      sink(piece);
    }
  }

  std::string read_document(const std::string& name) const {
    const Entry& entry = find(name);
    if (entry.size > kMaxDocumentSize) {
      fail(ErrorCode::kLimitExceeded, "the archive's {} is larger than {}", quote(name),
           format_size(kMaxDocumentSize));
    }
    std::string text;
    read(entry, [&](Bytes bytes) { text += to_string_view(bytes); });
    return text;
  }

 private:
  Fd file_;
  std::map<std::string, Entry> entries_;
};

std::string path_of(const Descriptor& blob) {
  return blob.digest.empty() ? blob.path
                             : "blobs/sha256/" + blob.digest.substr(blob.digest.find(':') + 1);
}

// One image with several tags may be listed once for each.
ImagePlan plan_docker_archive(const ArchiveFiles& files) try {
  const Json images = parse_document(files.read_document("manifest.json"));
  std::set<std::string> configs;
  for (const Json& image : images.items()) {
    configs.insert(image["Config"].text());
  }
  if (configs.size() != 1) {
    fail(ErrorCode::kInvalidArgument, "the archive must hold one image, and has {}",
         configs.size());
  }
  ImagePlan plan{.config = files.read_document(*configs.begin())};
  for (const Json& layer : images.items().front()["Layers"].items()) {
    plan.layers.push_back({.size = files.find(layer.text()).size, .path = layer.text()});
  }
  return plan;
} catch (const Error& error) {
  if (error.code() != ErrorCode::kMalformedData) {
    throw;
  }
  fail(ErrorCode::kInvalidArgument, "cannot use the archive's manifest.json: {}", error.what());
}

ImagePlan plan_oci_archive(const ArchiveFiles& files) {
  const auto read = [&](const Descriptor& document, bool /*is_manifest*/) {
    return files.read_document(path_of(document));
  };
  return plan_image(files.read_document("index.json"), read, /*wants_only_one=*/true);
}

}  // namespace

ImageRecord import_archive(ImageMaker& maker, const Source& archive) {
  const StoredFile converted = maker.add_layer(archive, std::nullopt);
  const ArchiveFiles files(maker.store().open(converted));
  if (!files.holds_image()) {
    return maker.merge({converted}, "");
  }
  return maker.make(
      files.has("manifest.json") ? plan_docker_archive(files) : plan_oci_archive(files),
      [&](const Descriptor& layer, const Sink& sink) {
        files.read(files.find(path_of(layer)), sink);
      });
}

}  // namespace hutch::oci
