// Fills the pages of a file, and checks every byte of them. A page's bytes follow from one number,
// its tag, and tag 0 is zeros.
//
//   pages fill FILE FIRST COUNT STRIDE TAG...   gives so many pages that tag; the four may repeat
//   pages punch FILE FIRST COUNT                frees those pages, which then have tag 0
//   pages show FILE...                          prints a line for each: TAG*COUNT for each run of
//                                               pages, where the tag of a damaged page is -1

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>
#include <vector>

namespace {

using Page = std::array<int64_t, 512>;
constexpr off_t kPageSize = sizeof(Page);

void require(bool condition, const char* file) {
  if (!condition) {
    std::perror(file);
    std::exit(1);
  }
}

Page page_with(int64_t tag) {
  Page page;
  for (size_t word = 0; word < page.size(); ++word) {
    page[word] = tag * static_cast<int64_t>(1 + word * 0x10101);
  }
  return page;
}

void fill(const char* path, std::span<const long> numbers) {
  const int file = ::open(path, O_WRONLY);
  for (; numbers.size() >= 4; numbers = numbers.subspan(4)) {
    const Page page = page_with(numbers[3]);
    for (long index = 0; index < numbers[1]; ++index) {
      const off_t offset = (numbers[0] + index * numbers[2]) * kPageSize;
      require(::pwrite(file, &page, kPageSize, offset) == kPageSize, path);
    }
  }
}

void punch(const char* path, off_t first, off_t count) {
  constexpr int kMode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
  require(::fallocate(::open(path, O_WRONLY), kMode, first * kPageSize, count * kPageSize) == 0,
          path);
}

void show(const char* path) {
  const int file = ::open(path, O_RDONLY);
  std::vector<Page> pages(64);
  Page expected{};
  long run_tag = 0;
  long run_length = 0;
  while (const ssize_t size = ::read(file, pages.data(), pages.size() * kPageSize)) {
    require(size > 0, path);
    for (const Page& page : std::span(pages).first(size / kPageSize)) {
      if (page[0] != expected[0]) {
        expected = page_with(page[0] & 0xffffff);
      }
      const long tag = page == expected ? page[0] : -1;
      if (tag != run_tag && run_length > 0) {
        std::printf("%ld*%ld ", run_tag, run_length);
        run_length = 0;
      }
      run_tag = tag;
      ++run_length;
    }
  }
  std::printf("%ld*%ld\n", run_tag, run_length);
}

}  // namespace

int main(int argc, char** argv) {
  const std::span<char*> arguments(argv, argc);
  const std::string_view verb = arguments[1];
  if (verb == "show") {
    for (const char* path : arguments.subspan(2)) {
      show(path);
    }
    return 0;
  }
  std::vector<long> numbers;
  for (const char* number : arguments.subspan(3)) {
    numbers.push_back(std::strtol(number, nullptr, 10));
  }
  if (verb == "punch") {
    punch(arguments[2], numbers[0], numbers[1]);
  } else {
    fill(arguments[2], numbers);
  }
  return 0;
}
