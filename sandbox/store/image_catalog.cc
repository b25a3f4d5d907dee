#include "sandbox/store/image_catalog.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "sandbox/image_name.h"
#include "sandbox/store/stored_file_json.h"

// A record is a line of JSON with its brief fields, a line with the others, and the hash of both.

namespace hutch {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ImageRecord, scope, name, origin, is_public, digest, created_ms,
                                   image, image_layers)

namespace {

constexpr int kRecordVersion = 1;

std::string prefix_of_scope(std::string_view scope) {
  return sha256_of(scope).substr(0, 32) + "-";
}

}  // namespace

ImageRecord parse_image_record(std::string_view contents, const std::string& origin,
                               RecordDetail detail) {
  const auto fail_damaged = [&](std::string_view cause) {
    fail(ErrorCode::kSnapshotDamaged,
         "the image's record {} is damaged ({}): delete the image, and pull, build or import it "
         "again",
         origin, cause);
  };
  const std::vector<std::string_view> lines = split(contents, '\n');
  if (lines.size() != 3 ||
      hash_of(contents.substr(0, lines[2].data() - contents.data())) != lines[2]) {
    fail_damaged("its checksum is wrong");
  }
  ImageRecord record;
  try {
    const auto json = nlohmann::json::parse(lines[0]);
    if (json.at("version") != kRecordVersion) {
      fail(ErrorCode::kUnsupported, "{} has format {}; upgrade Hutch", origin,
           json.at("version").dump());
    }
    record = json.get<ImageRecord>();
    if (detail == RecordDetail::kWhole) {
      const auto rest = nlohmann::json::parse(lines[1]);
      rest.at("config").get_to(record.config);
      rest.at("layers").get_to(record.layers);
    }
  } catch (const nlohmann::json::exception& error) {
    fail_damaged(error.what());
  }
  return record;
}

Path ImageCatalog::file_of(std::string_view scope, std::string_view name) const {
  return folder_ / (prefix_of_scope(scope) + sha256_of(image_key(name)));
}

std::vector<Path> ImageCatalog::files() const {
  std::vector<Path> files = exists() ? list_folder(folder_) : std::vector<Path>();
  std::erase_if(files, [](const Path& file) { return file.has_extension(); });
  return files;
}

std::optional<ImageRecord> ImageCatalog::find(std::string_view scope, std::string_view name,
                                              RecordDetail detail) const {
  const Path file = file_of(scope, name);
  const std::optional<std::string> text = read_file_if_present(file);
  return text ? std::optional(parse_image_record(*text, file, detail)) : std::nullopt;
}

std::vector<ImageRecord> ImageCatalog::list(std::string_view scope) const {
  return list_files(prefix_of_scope(scope));
}

std::vector<ImageRecord> ImageCatalog::list_files(std::string_view prefix) const {
  std::vector<ImageRecord> records;
  for (const Path& file : files()) {
    try {
      if (file.filename().native().starts_with(prefix)) {
        records.push_back(parse_image_record(read_file(file), file));
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kSnapshotDamaged && error.code() != ErrorCode::kFileNotFound) {
        throw;
      }
    }
  }
  std::ranges::sort(records, {}, &ImageRecord::name);
  return records;
}

void ImageCatalog::put(const ImageRecord& record) const {
  nlohmann::json json = record;
  json["version"] = kRecordVersion;
  const nlohmann::json rest{{"config", record.config}, {"layers", record.layers}};
  const std::string lines = fmt::format("{}\n{}\n", json.dump(), rest.dump());
  make_private_directories(folder_);
  store_.keep(lines);
  replace_file(file_of(record.scope, record.name), lines + hash_of(lines) + "\n",
               Durability::kSynced);
  sync_directory(store_.root());
}

bool ImageCatalog::remove(std::string_view scope, std::string_view name) const {
  const bool was_there = remove_file(file_of(scope, name));
  sync();
  return was_there;
}

std::vector<Path> ImageCatalog::drafts() const {
  std::vector<Path> files = exists() ? list_folder(folder_) : std::vector<Path>();
  std::erase_if(files, [](const Path& file) { return file.extension() != ".draft"; });
  return files;
}

void ImageCatalog::read_all(NamedFiles& named) const {
  for (const Path& file : files()) {
    named.add(read_file_if_present(file).value_or(""));
  }
}

void ImageCatalog::sync() const {
  if (exists()) {
    sync_directory(folder_);
  }
}

}  // namespace hutch
