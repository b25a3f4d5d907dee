#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>

#include "sandbox/store/fetched_layers.h"
#include "sandbox/store/image_catalog.h"
#include "service/oci/documents.h"
#include "service/oci/helper_calls.h"

namespace hutch::oci {

// What a pull, a build or an import tells its caller. The calls come from any thread, one at a
// time.
struct Progress {
  // Text for a person: whole lines, or a build's output as it comes.
  std::function<void(std::string_view text)> log = [](std::string_view) {};
  // Of the layers that have to be fetched.
  std::function<void(uint64_t done, uint64_t total)> fetched = [](uint64_t, uint64_t) {};
};

struct MakerOptions {
  // hutch-image.
  Path helper;
  // As in ImageRecord.
  std::string scope;
  Progress progress = {};
  // Called now and then while files are written, from several threads, with the bytes so far. Throw
  // if there is too little room.
  std::function<void(uint64_t written)> check_room = [](uint64_t) {};
  // The image's one file then has everything.
  bool copies_all_layers = false;
  std::stop_token stop = {};
};

// Turns layers into the files of an image, whatever their source. It keeps those files from the
// garbage collector until it is destroyed, and for a while longer if its work was cancelled.
class ImageMaker {
 public:
  // Gives a layer's tar as the source has it. It is called from several threads.
  using ReadLayer = std::function<void(const Descriptor& layer, const Sink& sink)>;

  ImageMaker(Store& store, MakerOptions options);
  ~ImageMaker();

  // Fetches the layers that the scope lacks, and merges all. Whoever may read the same `repository`
  // may have its layers too, so give one only if that registry has just served the plan.
  ImageRecord make(const ImagePlan& plan, const ReadLayer& read,
                   const std::string& repository = "");

  // Converts a tar, of `size` bytes if that is known.
  StoredFile add_layer(const Source& tar, std::optional<uint64_t> size);
  // An empty `config` makes an image that is no OCI image.
  ImageRecord merge(std::vector<StoredFile> layers, std::string config);

  // Writes one of the scope's layers as a tar, which need not be fetched when it comes back.
  Descriptor export_layer(const StoredFile& layer, const Sink& sink);

  Store& store() const { return store_; }

 private:
  StoredFile fetch(const Descriptor& layer, const ReadLayer& read, const std::string& repository);
  StoredFile store_output(const Source& output);
  void count_fetched(uint64_t bytes);

  Store& store_;
  const MakerOptions options_;
  FetchedLayers fetched_;
  std::atomic<uint64_t> written_ = 0;

  // Guards these two, and the calls of `options_.progress`.
  std::mutex mutex_;
  uint64_t done_ = 0;
  uint64_t total_ = 0;
};

}  // namespace hutch::oci
