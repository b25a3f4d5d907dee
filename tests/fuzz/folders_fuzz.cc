// A hostile guest's stream of a folder, unpacked beside a folder that must stay empty.

#include <array>

#include "base/temporary_folder.h"
#include "folders/packer.h"
#include "folders/stream.h"
#include "folders/unpacker.h"
#include "tests/fuzz/fuzz.h"

namespace hutch::fuzz {
namespace {

std::string any_stream(Input& input, const Path& outside) {
  constexpr std::array kPaths{"", "a", "b", "a/a", "a/b", "a/a/b", ".gitignore", "../outside/a"};
  std::string stream;
  for (uint32_t count = input.below(8); count > 0; --count) {
    const auto type = static_cast<FileType>(input.below(4));
    folders::append_piece(stream, {.path = kPaths.at(input.below(kPaths.size())),
                                   .type = type,
                                   .mode = 0700 | input.below(0100),
                                   .modified_ns = input.any<uint32_t>(),
                                   .bytes = type == FileType::kSymlink ? outside.native()
                                                                       : input.damage("a/**\n![b]"),
                                   .has_more = input.one_in(16)});
  }
  folders::append_end(stream);
  return input.one_in(2) ? input.damage(stream) : stream;
}

}  // namespace

void run(Input& input) {
  const TemporaryFolder top;
  const TemporaryFolder outside(top.path() / "outside");
  const std::string stream = any_stream(input, outside.path());
  std::string_view rest = stream;
  folders::StreamReader reader([&](std::span<char> buffer) {
    const size_t count = rest.copy(buffer.data(), 1 + input.below(64));
    rest.remove_prefix(count);
    return count;
  });
  try {
    folders::Unpacker unpacker(top.path(), "copy", {.updates = input.one_in(2)});
    while (const std::optional<folders::Piece> piece = reader.next()) {
      unpacker.add(*piece);
    }
    unpacker.finish();
    folders::Packer packer(top.path(), {.exclude = {input.damage("/copy/*/b")}, .gitignore = true});
    while (packer.next()) {
    }
  } catch (const Error& error) {
    require(!std::string_view(error.what()).empty());
  }
  require(std::filesystem::is_empty(outside.path()));
}

}  // namespace hutch::fuzz
