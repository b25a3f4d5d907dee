#include "api/e2b/call.h"
#include "api/e2b/entries.h"
#include "api/e2b/gunzip.h"
#include "api/e2b/multipart.h"
#include "api/e2b/routes.h"
#include "base/fail.h"
#include "base/text.h"

// The plain HTTP routes inside a sandbox.

namespace hutch::api::e2b {
namespace {

constexpr size_t kMaxFilesInUpload = 10'000;

void check_health(Call& call) {
  call.sandbox().files().as_user("0").stat("/", GuestFiles::Links::kFollow, call.stop_token());
  call.reply_empty();
}

void download_file(Call& call) {
  const std::string path = call.guest_path(call.any_query().required_text("path"));
  FileReader reader = call.guest_files().open(path, {}, call.stop_token());
  const std::string name = http::percent_encode(Path(reader.info().path).filename().native());
  call.exchange().set_timeout(http::kForever);
  http::BodyWriter& writer =
      call.begin("application/octet-stream",
                 {{"Content-Disposition", "attachment; filename*=UTF-8''" + name}});
  while (const std::optional<std::string> piece = reader.next()) {
    writer.write(*piece);
  }
  writer.finish();
}

// The files of one request, each of which is put in place once it is whole.
class FileUpload {
 public:
  explicit FileUpload(Call& call) : call_(call) {
    constexpr std::string_view kHeaderPrefix = "x-metadata-";
    for (const auto& [name, value] : call.exchange().request().headers) {
      if (const std::string key = to_lower(name); key.starts_with(kHeaderPrefix)) {
        metadata_[key.substr(kHeaderPrefix.size())] = value;
      }
    }
  }

  void begin(const std::string& path) {
    if (path.empty() || written_.size() == kMaxFilesInUpload) {
      fail(ErrorCode::kInvalidArgument, "an upload has up to {} files, and a path for each",
           kMaxFilesInUpload);
    }
    writer_ = call_.guest_files().create(call_.guest_path(path), {}, call_.stop_token());
    for (const auto& [key, value] : metadata_) {
      writer_->set_attribute({std::string(kMetadataPrefix) + key, value});
    }
  }

  void add(std::string_view bytes) {
    if (writer_) {
      writer_->write(bytes);
    }
  }

  void end() {
    if (std::optional<FileWriter> writer = std::exchange(writer_, std::nullopt)) {
      const Path path = Path(writer->commit().path).lexically_normal();
      Json entry = Json::Object{
          {"name", path.filename().native()}, {"type", "file"}, {"path", path.native()}};
      // The SDKs from before there was metadata fail on that field.
      if (!metadata_.empty()) {
        entry.set("metadata", metadata_);
      }
      written_.push_back(std::move(entry));
    }
  }

  const Json::Array& written() const { return written_; }

 private:
  Call& call_;
  std::map<std::string, std::string> metadata_;
  std::optional<FileWriter> writer_;
  Json::Array written_;
};

void read_unpacked_body(Call& call, const std::function<void(std::string_view)>& consume) {
  const std::string encoding = to_lower(call.header("Content-Encoding"));
  call.exchange().set_timeout(http::kForever);
  if (encoding == "gzip") {
    Gunzip gunzip(consume);
    call.read_body(std::bind_front(&Gunzip::add, &gunzip));
    gunzip.finish();
  } else if (encoding.empty() || encoding == "identity") {
    call.read_body(consume);
  } else {
    fail(ErrorCode::kUnsupported, "a body can be packed with gzip, and not {}", quote(encoding));
  }
}

void upload_files(Call& call) {
  const std::string path = call.any_query().text("path").value_or("");
  const std::string_view type = call.header("Content-Type");
  FileUpload upload(call);
  const auto add = std::bind_front(&FileUpload::add, &upload);
  if (to_lower(type).starts_with("multipart/")) {
    const auto begin = [&](const MultipartReader::Part& part) {
      if (part.field == "file") {
        upload.begin(path.empty() ? part.file_name : path);
      }
    };
    MultipartReader reader(type, {begin, add, std::bind_front(&FileUpload::end, &upload)});
    read_unpacked_body(call, std::bind_front(&MultipartReader::add, &reader));
    reader.finish();
  } else {
    upload.begin(path);
    read_unpacked_body(call, add);
    upload.end();
  }
  call.reply(upload.written());
}

}  // namespace

Routes file_routes() {
  return {
      {"GET", "/health", check_health},
      {"GET", "/files", download_file},
      {"POST", "/files", upload_files},
  };
}

}  // namespace hutch::api::e2b
