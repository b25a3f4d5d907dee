#include "service/fleet/image_build.h"

#include <array>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "sandbox/image_name.h"

namespace hutch {
namespace {

using http::Json;

constexpr size_t kMaxBases = 32;
constexpr size_t kMaxLineSize = 8 * kKiB;
constexpr std::string_view kErrorPrefix = "Error: ";

// $1 is the disk, and $2 the work folder. The names of the last build's bases go, since the
// tenant's images of those names may have changed.
constexpr const char* kPrepareScript = R"(set -e
mountpoint -q "$1" || mount --mkdir /dev/vdb "$1"
rm -rf "$2" /etc/containers/registries.conf.d
mkdir -p "$2/context"
printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "/run/containers/storage"\n' \
  "$1/containers" >/etc/containers/storage.conf
echo 'unqualified-search-registries = ["docker.io"]' >/etc/containers/registries.conf
if [ -s "$1/names" ]; then
  xargs buildah rmi <"$1/names" || true
  rm "$1/names"
fi)";

// The agent writes this if the service has the roots of a proxy that intercepts TLS.
constexpr const char* kExtraRoots = "/usr/local/share/ca-certificates/hutch.crt";

// Stands in for crun, and has each step trust those roots too. Unlike with buildah's --env and
// --volume, the image keeps nothing of it: not the variables, and not the file, as /dev is a tmpfs.
constexpr const char* kTrustingRuntime = R"script(#!/bin/sh -e
for word; do
  if [ "$previous" = --bundle ]; then
    config=$(jq '"/dev/hutch-roots.crt" as $file
      | .mounts += [{source: "/etc/ssl/certs/ca-certificates.crt", destination: $file,
                     type: "bind", options: ["bind", "ro"]}]
      | (["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE",
          "GIT_SSL_CAINFO"] - [.process.env[] | split("=")[0]]) as $unset
      | .process.env += [$unset[] + "=" + $file]' "$word/config.json")
    printf %s "$config" >"$word/config.json"
  fi
  previous=$word
done
exec /usr/bin/crun "$@"
)script";

std::string in_work(std::string_view name) {
  return fmt::format("{}/{}", Builder::kWork, name);
}

std::string hex_of(const std::string& digest) {
  return digest.substr(digest.find(':') + 1);
}

// Passes on whole lines. It holds back one that may be buildah's last word.
class BuildLog {
 public:
  explicit BuildLog(const oci::Progress& progress) : progress_(progress) {}

  void add(OutputStream stream, std::string_view bytes) {
    std::string& pending = pending_.at(static_cast<size_t>(stream));
    pending += bytes;
    const size_t end =
        pending.size() > kMaxLineSize ? pending.size() : pending.find_last_of("\r\n") + 1;
    std::string lines = pending.substr(0, end);
    pending.erase(0, end);
    if (stream == OutputStream::kStderr && !lines.empty()) {
      lines.insert(0, std::exchange(held_, ""));
      const size_t last = lines.size() < 2 ? 0 : lines.rfind('\n', lines.size() - 2) + 1;
      if (std::string_view(lines).substr(last).starts_with(kErrorPrefix)) {
        held_ = lines.substr(last);
        lines.erase(last);
      }
    }
    if (!lines.empty()) {
      progress_.log(lines);
    }
  }

  // Returns buildah's error, if it failed and the last thing that it said was one.
  std::string finish(bool has_failed) {
    const bool is_error = has_failed && pending_[1].empty();
    if (const std::string rest = pending_[0] + (is_error ? "" : held_) + pending_[1];
        !rest.empty()) {
      progress_.log(rest);
    }
    return is_error ? std::string(trim(held_)) : "";
  }

 private:
  const oci::Progress& progress_;
  std::array<std::string, 2> pending_;
  std::string held_;
};

class Build {
 public:
  Build(const Builder& builder, oci::ImageMaker& maker)
      : builder_(builder), files_(builder.files()), stop_(builder.stop_token()), maker_(maker) {}

  void prepare(const BuildRequest& request) {
    builder_.run({"sh", "-c", kPrepareScript, "prepare", Builder::kDisk, Builder::kWork});
    files_.write(in_work("Dockerfile"), request.dockerfile, {}, stop_);
    if (request.context >= 0) {
      FileWriter tar = files_.create(in_work("context.tar"), {}, stop_);
      read_in_chunks(request.context, [&](Bytes chunk) { tar.write(to_string_view(chunk)); });
      tar.commit();
      builder_.run({"tar", "--extract", "--no-same-owner", "--file", in_work("context.tar"),
                    "--directory", in_work("context")});
    }
    for (const auto& [name, text] : request.files) {
      files_.write(in_work("context") + "/" + name, text, {}, stop_);
    }
    // Docker's format has what the OCI's lacks, such as SHELL. The steps use the sandbox's network.
    command_ = {"buildah",
                "build",
                "--layers",
                "--format=docker",
                "--pull=never",
                "--network=host",
                "--cgroupns=host",
                "--cgroup-parent=/commands/build",
                "--identity-label=false",
                "--file=" + in_work("Dockerfile"),
                "--iidfile=" + in_work("id")};
    for (const auto& [name, value] : request.arguments) {
      command_.push_back(fmt::format("--build-arg={}={}", name, value));
    }
    if (request.target) {
      command_.push_back("--target=" + *request.target);
    }
    if (!request.uses_cache) {
      command_.emplace_back("--no-cache");
    }
    if (builder_.run({"test", "-s", kExtraRoots}, [](OutputStream, std::string_view) {}) == 0) {
      files_.write(in_work("crun"), kTrustingRuntime, 0755, stop_);
      command_.push_back("--runtime=" + in_work("crun"));
    }
  }

  // Returns the image that buildah lacks, or nothing once it has built.
  std::optional<std::string> attempt(const oci::Progress& progress) const {
    std::vector<std::string> command = command_;
    command.push_back(in_work("context"));
    BuildLog log(progress);
    const int code = builder_.run(std::move(command), std::bind_front(&BuildLog::add, &log));
    const std::string error = log.finish(code != 0);
    std::optional<std::string> missing = missing_image_in(error);
    if (code != 0 && !missing) {
      builder_.save_cache();
      fail(ErrorCode::kInvalidArgument, "the build failed: {}",
           error.empty() ? fmt::format("buildah exited with {}", code)
                         : error.substr(kErrorPrefix.size()));
    }
    return missing;
  }

  // A digest cannot be made a name in buildah's store, so it is mapped to one.
  void add_base(const std::string& name, const ImageRecord& base) {
    std::string identity = base.config;
    for (const StoredFile& layer : base.layers) {
      identity += layer.name;
    }
    const std::string own_name = "localhost/hutch-base:" + sha256_of(identity);
    if (builder_.run({"buildah", "inspect", "--type=image", own_name},
                     [](OutputStream, std::string_view) {}) != 0) {
      write_image(base, in_work("base"));
      builder_.run({"sh", "-c",
                    R"sh(buildah tag "$(buildah pull --quiet "dir:$1")" "$2" && rm -r "$1")sh",
                    "load", in_work("base"), own_name});
    }
    const Reference reference = parse_reference(name);
    if (!reference.digest.empty()) {
      command_.push_back(fmt::format("--build-context={}=docker-image://{}", name, own_name));
      return;
    }
    builder_.run({"sh", "-c", R"(echo "$2" >>"$3/names" && buildah tag "$1" "$2")", "name",
                  own_name,
                  fmt::format("{}/{}:{}", reference.registry, reference.repository, reference.tag),
                  Builder::kDisk});
  }

  // The sandbox's word counts for nothing: each layer that is read is checked against its digest,
  // and only those that the tenant has had before are not read.
  ImageRecord take_result() const {
    const std::string folder = in_work("result");
    builder_.run({"sh", "-c",
                  R"sh(buildah push --quiet --disable-compression "$(cat "$1")" "dir:$2")sh",
                  "push", in_work("id"), folder});
    const auto path_of = [&](const oci::Descriptor& blob) {
      return folder + "/" + hex_of(blob.digest);
    };
    const oci::ImagePlan plan =
        oci::plan_image(files_.read(folder + "/manifest.json", oci::kMaxDocumentSize, stop_),
                        [&](const oci::Descriptor& document, bool /*is_manifest*/) {
                          return files_.read(path_of(document), oci::kMaxDocumentSize, stop_);
                        });
    return maker_.make(plan, [&](const oci::Descriptor& layer, const oci::Sink& sink) {
      FileReader reader = files_.open(path_of(layer), {}, stop_);
      while (const std::optional<std::string> piece = reader.next()) {
        sink(to_bytes(*piece));
      }
    });
  }

 private:
  // In the form of the `dir:` transport: see containers-transports(5).
  void write_image(const ImageRecord& image, const std::string& folder) const {
    const auto describe = [](std::string_view type, const oci::Descriptor& blob) {
      return Json::Object{{"mediaType", type}, {"digest", blob.digest}, {"size", blob.size}};
    };
    Json::Array layers;
    std::vector<std::string> digests;
    for (const StoredFile& layer : image.layers) {
      FileWriter writer = files_.create(folder + "/layer", {}, stop_);
      const oci::Descriptor tar =
          maker_.export_layer(layer, [&](Bytes bytes) { writer.write(to_string_view(bytes)); });
      writer.commit();
      files_.rename(folder + "/layer", folder + "/" + hex_of(tar.digest), stop_);
      layers.emplace_back(describe("application/vnd.docker.image.rootfs.diff.tar", tar));
      digests.push_back(tar.digest);
    }
    Json config = oci::parse_document(
        image.config.empty()
            ? R"({"os": "linux", "architecture": "amd64", "config": {}, "history": [{}]})"
            : image.config);
    config.set("rootfs", Json::Object{{"type", "layers"}, {"diff_ids", digests}});
    const std::string text = config.dump();
    const oci::Descriptor blob{oci::digest_of(text), text.size()};
    files_.write(folder + "/" + hex_of(blob.digest), text, {}, stop_);
    const Json manifest =
        Json::Object{{"schemaVersion", 2},
                     {"mediaType", "application/vnd.docker.distribution.manifest.v2+json"},
                     {"config", describe("application/vnd.docker.container.image.v1+json", blob)},
                     {"layers", std::move(layers)}};
    files_.write(folder + "/manifest.json", manifest.dump(), {}, stop_);
  }

  const Builder& builder_;
  const GuestFiles files_;
  const std::stop_token stop_;
  oci::ImageMaker& maker_;
  std::vector<std::string> command_;
};

}  // namespace

// A step that fails ends buildah with another line, so no step can have the service dial a name.
std::optional<std::string> missing_image_in(std::string_view last_line) {
  for (const std::string_view ending :
       {": image not known", ": no stage or image found with that name"}) {
    if (last_line.starts_with(kErrorPrefix) && last_line.ends_with(ending) &&
        last_line.find("building at STEP") == last_line.npos) {
      last_line.remove_suffix(ending.size());
      return std::string(last_line.substr(last_line.find_last_of(" =") + 1));
    }
  }
  return std::nullopt;
}

ImageRecord build_image(const Builder& builder, const BuildRequest& request,
                        const FindBase& find_base, oci::ImageMaker& maker,
                        const oci::Progress& progress) {
  Build build(builder, maker);
  build.prepare(request);
  std::set<std::string> bases;
  while (const std::optional<std::string> missing = build.attempt(progress)) {
    if (!bases.insert(*missing).second || bases.size() > kMaxBases) {
      fail(ErrorCode::kInvalidArgument,
           "the build cannot use the image {}: it has at most {}, for linux/amd64", quote(*missing),
           kMaxBases);
    }
    build.add_base(*missing, find_base(*missing));
  }
  ImageRecord record = build.take_result();
  builder.save_cache();
  return record;
}

}  // namespace hutch
