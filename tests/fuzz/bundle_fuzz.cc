// A bundle's reader against a bundle that is whole, and against one that is damaged.

#include "base/file.h"
#include "base/io.h"
#include "base/size.h"
#include "bundle/reader.h"
#include "bundle/writer.h"
#include "hutch/error.h"
#include "tests/fuzz/fuzz.h"

namespace hutch::fuzz {
namespace {

std::string bundle_of(const std::string& contents, bundle::Writer::Storage storage) {
  const Fd file = make_memory_file("");
  bundle::Writer writer(file.get());
  writer.add("member", storage, [&](const auto& write) {
    write(to_bytes(contents));
    return "hash";
  });
  writer.finish();
  std::string bytes(file_size(file.get()), '\0');
  read_at(file.get(), 0, to_mutable_bytes(bytes));
  return bytes;
}

std::string contents_of(const std::string& bytes) {
  std::string contents;
  if (const auto reader = bundle::Reader::open(make_memory_file(bytes))) {
    reader->read(reader->members().front(), [&](Bytes chunk) {
      require(contents.size() % kMiB == 0);
      contents += to_string_view(chunk);
    });
  }
  return contents;
}

}  // namespace

void run(Input& input) {
  using enum bundle::Writer::Storage;
  const size_t zeros = input.one_in(16) ? input.below(3) * kMiB : 0;
  const std::string contents = std::string(zeros, '\0') + input.text(input.below(4) * 50);
  const std::string whole = bundle_of(contents, input.one_in(2) ? kPlain : kCompressed);
  require(contents_of(whole) == contents);
  // damage() goes for the end, and the index of the one member is not there.
  const size_t cut = whole.size() - sizeof(bundle::Index) + sizeof(bundle::Member);
  try {
    contents_of(input.damage(whole.substr(0, cut)) + whole.substr(cut));
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kMalformedData);
  }
}

}  // namespace hutch::fuzz
