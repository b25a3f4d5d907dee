#include "service/oci/image_maker.h"

#include <algorithm>
#include <numeric>

#include "base/codec.h"
#include "base/fail.h"
#include "base/in_parallel.h"
#include "base/text.h"
#include "sandbox/images.h"
#include "service/oci/helper_protocol.h"
#include "service/oci/layer_file.h"

namespace hutch::oci {
namespace {

constexpr uint32_t kParallelLayers = 3;
constexpr uint64_t kBytesBetweenRoomChecks = 32 * kMiB;

// Each shared layer costs every start a descriptor and a mapping. So small ones are copied into the
// image, and the more are shared already, the larger the next must be.
constexpr size_t kMaxSharedLayers = 48;

uint64_t least_shared_size(size_t shared_already) {
  return shared_already < 10 ? 256 * kKiB : 4 * kMiB;
}

// Ordinary layers unpack to three or four times their size.
uint64_t allowance_for(uint64_t size) {
  return std::min(kMaxImageSize, 2 * kGiB + 100 * size);
}

[[noreturn]] void fail_too_large() {
  fail(ErrorCode::kLimitExceeded, "an image has at most {} and {} layers",
       format_size(kMaxImageSize), kMaxLayers);
}

template <typename Layer>
uint64_t checked_total_size(const std::vector<Layer>& layers) {
  uint64_t total = 0;
  for (const Layer& layer : layers) {
    total += std::min(layer.size, kMaxImageSize + 1);
  }
  if (total > kMaxImageSize || layers.size() > kMaxLayers) {
    fail_too_large();
  }
  return total;
}

std::string kinds_of(const std::vector<StoredFile>& layers, size_t most_shared) {
  std::vector<size_t> largest(layers.size());
  std::iota(largest.begin(), largest.end(), 0);
  std::ranges::stable_sort(largest, std::greater(), [&](size_t each) { return layers[each].size; });
  largest.resize(std::min(largest.size(), most_shared));
  std::string kinds(layers.size(), kCopiedLayer);
  for (size_t rank = 0; rank < largest.size(); ++rank) {
    const size_t index = largest[rank];
    kinds[index] = layers[index].size >= least_shared_size(rank) ? kSharedLayer : kCopiedLayer;
  }
  return kinds;
}

std::string holder_of(const std::string& scope) {
  return "scope " + scope;
}

// Passes the bytes on, and throws at their end if they are not the layer.
void read_verified(const Descriptor& layer, const ImageMaker::ReadLayer& read, const Sink& sink) {
  Sha256 hasher;
  uint64_t size = 0;
  read(layer, [&](Bytes bytes) {
    size += bytes.size();
    if (size > layer.size) {
      fail(ErrorCode::kInvalidArgument, "it is longer than its {} bytes", layer.size);
    }
    hasher.add(bytes);
    sink(bytes);
  });
  const std::string digest = "sha256:" + hasher.finish();
  if (!layer.digest.empty() && digest != layer.digest) {
    fail(ErrorCode::kInvalidArgument, "its {} bytes have the wrong digest, {}", size, digest);
  }
}

}  // namespace

ImageMaker::ImageMaker(Store& store, MakerOptions options)
    : store_(store), options_(std::move(options)), fetched_(store) {}

ImageMaker::~ImageMaker() {
  if (!options_.stop.stop_requested()) {
    fetched_.unpin();
  }
}

ImageRecord ImageMaker::make(const ImagePlan& plan, const ReadLayer& read,
                             const std::string& repository) {
  parse_config(plan.config);
  total_ = checked_total_size(plan.layers);
  std::vector<StoredFile> layers(plan.layers.size());
  std::atomic<bool> has_failed = false;
  const ReadLayer read_until_failure = [&](const Descriptor& layer, const Sink& sink) {
    read(layer, [&](Bytes bytes) {
      if (has_failed) {
        fail(ErrorCode::kCancelled, "another layer failed");
      }
      sink(bytes);
    });
  };
  in_parallel(layers.size(), kParallelLayers, [&](uint32_t index) {
    const Descriptor& layer = plan.layers[index];
    try {
      layers[index] = fetch(layer, read_until_failure, repository);
    } catch (const Error& error) {
      // Only the first failure is a cause.
      if (!has_failed.exchange(true)) {
        fail(error.code(), "layer {}: {}", layer.digest.empty() ? quote(layer.path) : layer.digest,
             error.what());
      }
    }
  });
  ImageRecord record = merge(std::move(layers), plan.config);
  record.digest = plan.digest;
  return record;
}

// The lock is the scope's own, so that one tenant's slow registry cannot hold up another tenant.
StoredFile ImageMaker::fetch(const Descriptor& layer, const ReadLayer& read,
                             const std::string& repository) {
  const auto convert = [&] {
    const auto tar = [&](const Sink& sink) {
      read_verified(layer, read, [&](Bytes bytes) {
        throw_if_cancelled(options_.stop);
        sink(bytes);
        count_fetched(bytes.size());
      });
    };
    return add_layer(tar, layer.size);
  };
  if (layer.digest.empty()) {
    return convert();
  }
  const std::string holder = holder_of(options_.scope);
  const FileLock alone = FetchedLayers::lock(store_, holder, layer.digest, options_.stop);
  std::optional<StoredFile> file = fetched_.find(holder, layer.digest);
  if (!file && !repository.empty()) {
    file = fetched_.find(repository, layer.digest);
  }
  if (file) {
    const std::lock_guard lock(mutex_);
    total_ -= layer.size;
  } else {
    file = convert();
    if (!repository.empty()) {
      fetched_.remember(repository, layer.digest, *file);
    }
  }
  fetched_.remember(holder, layer.digest, *file);
  return *file;
}

void ImageMaker::count_fetched(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  done_ += bytes;
  options_.progress.fetched(done_, total_);
}

// The helper refuses at a header what the stated size cannot explain. This refuses what the bytes
// so far cannot, since the size may be unknown, or a lie.
StoredFile ImageMaker::add_layer(const Source& tar, std::optional<uint64_t> size) {
  std::atomic<uint64_t> given = 0;
  const Source counted = [&](const Sink& sink) {
    tar([&](Bytes bytes) {
      given += bytes.size();
      sink(bytes);
    });
  };
  return store_output([&](const Sink& sink) {
    uint64_t made = 0;
    convert_tar(options_.helper, counted, allowance_for(size.value_or(kMaxImageSize)),
                [&](Bytes bytes) {
                  made += bytes.size();
                  if (made > allowance_for(given)) {
                    fail(ErrorCode::kLimitExceeded, "its first {} unpack to more than {}",
                         format_size(given), format_size(allowance_for(given)));
                  }
                  sink(bytes);
                });
  });
}

// Files are named by a hash that is taken here, so nothing rests on the helper's honesty.
StoredFile ImageMaker::store_output(const Source& output) {
  options_.check_room(written_);
  Draft draft = store_.unnamed_draft(options_.stop);
  Sha256 hasher;
  uint64_t size = 0;
  output([&](Bytes bytes) {
    size += bytes.size();
    const uint64_t before = written_.fetch_add(bytes.size());
    // An archive is stored as a layer beside its own layers, and those may all be copied.
    if (size > kMaxImageSize || before > 3 * kMaxImageSize) {
      fail_too_large();
    }
    if (before % kBytesBetweenRoomChecks + bytes.size() >= kBytesBetweenRoomChecks) {
      options_.check_room(written_);
    }
    hasher.add(bytes);
    draft.write(bytes);
  });
  if (size == 0 || size % kImageBlockSize != 0) {
    fail(ErrorCode::kInternal, "hutch-image wrote {} bytes, which are no whole blocks", size);
  }
  options_.check_room(written_);
  return fetched_.add(draft, hasher.finish());
}

ImageRecord ImageMaker::merge(std::vector<StoredFile> layers, std::string config) {
  checked_total_size(layers);
  const std::string encoded_config = config.empty() ? "" : encode(parse_config(config));
  const std::string kinds = kinds_of(layers, options_.copies_all_layers ? 0 : kMaxSharedLayers);
  ImageRecord record{.scope = options_.scope, .config = std::move(config)};
  const std::vector<Fd> files = store_.open_all(layers, options_.stop);
  std::vector<int> descriptors;
  for (size_t index = 0; index < layers.size(); ++index) {
    descriptors.push_back(files[index].get());
    if (kinds[index] == kSharedLayer) {
      record.image_layers.push_back(layers[index]);
    }
  }
  record.image = store_output([&](const Sink& sink) {
    merge_layers(options_.helper, descriptors, kinds, encoded_config, sink, options_.stop);
  });
  record.layers = std::move(layers);
  return record;
}

Descriptor ImageMaker::export_layer(const StoredFile& layer, const Sink& sink) {
  Sha256 hasher;
  Descriptor tar;
  export_tar(options_.helper, store_.open(layer, options_.stop).get(), [&](Bytes bytes) {
    tar.size += bytes.size();
    hasher.add(bytes);
    sink(bytes);
  });
  tar.digest = "sha256:" + hasher.finish();
  fetched_.remember(holder_of(options_.scope), tar.digest, layer);
  return tar;
}

}  // namespace hutch::oci
