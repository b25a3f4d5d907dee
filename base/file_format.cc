#include "base/file_format.h"

#include <unistd.h>

#include <array>

#include "base/fail.h"

namespace hutch {
namespace {

using namespace std::string_view_literals;
using Kind = FileFormat::Kind;

struct Signature {
  size_t offset;
  std::string_view magic;
  FileFormat format;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {0, "QFI\xfb", {Kind::kDiskImage, "a qcow2 image"}},
    {0, "QED\0"sv, {Kind::kDiskImage, "a QED image"}},
    {0, "KDMV", {Kind::kDiskImage, "a VMDK image"}},
    {0, "# Disk DescriptorFile", {Kind::kDiskImage, "a VMDK image"}},
    {0, "conectix", {Kind::kDiskImage, "a VHD image"}},
    {0, "vhdxfile", {Kind::kDiskImage, "a VHDX image"}},
    {64, "\x7f\x10\xda\xbe", {Kind::kDiskImage, "a VDI image"}},
    {0, "\x1f\x8b\x08", {Kind::kCompressed, "compressed with gzip"}},
    {0, "\xfd\x37zXZ", {Kind::kCompressed, "compressed with xz"}},
    {0, "\x28\xb5\x2f\xfd", {Kind::kCompressed, "compressed with zstd"}},
    {4, "1AY&SY", {Kind::kCompressed, "compressed with bzip2"}},
    {0, "07070", {Kind::kOther, "a cpio archive, as an initrd is"}},
    {56, "ARM\x64", {Kind::kOther, "a kernel for arm64"}},
    {0, "MZ", {Kind::kOther, "an EFI program, such as a unified kernel image"}},
});

}  // namespace

std::optional<FileFormat> recognize_format(int file) {
  std::array<char, 128> head{};
  check(::pread(file, head.data(), head.size(), 0), "read the file's first bytes");
  for (const Signature& signature : kSignatures) {
    if (std::string_view(head.data(), head.size())
            .substr(signature.offset)
            .starts_with(signature.magic)) {
      return signature.format;
    }
  }
  return std::nullopt;
}

}  // namespace hutch
