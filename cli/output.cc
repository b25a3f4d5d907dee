#include "cli/output.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>

#include "base/text.h"
#include "client/remote_sandbox.h"

namespace hutch::cli {

namespace {

// In characters, which is near enough to columns for aligning a table.
size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void print(std::string_view text) {
  client::write_to(STDOUT_FILENO)(text);
}

void print_json(const http::Json& json) {
  print(json.dump(2) + "\n");
}

void warn_of_skipped(std::string_view path) {
  warn("skipped " + printable(path) + ", which is not a file, a folder or a link");
}

std::string printable(std::string_view text) {
  std::string quoted = quote(text);
  const auto harmless = std::ranges::count(text, '"') + std::ranges::count(text, '\\');
  return quoted.size() == text.size() + harmless + 2 ? std::string(text) : quoted;
}

void warn(std::string_view message) {
  std::string text = "hutch: ";
  for (;;) {
    const size_t end = message.find('\n');
    text += printable(message.substr(0, end)) + "\n";
    if (end == std::string_view::npos) {
      break;
    }
    message.remove_prefix(end + 1);
  }
  std::fputs(text.c_str(), stderr);
}

void print_table(const std::vector<Row>& rows) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(printable(row[column])));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    size_t padding = 0;
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      if (!cell.empty()) {
        text.append(std::exchange(padding, 0), ' ').append(cell);
      }
      padding += widths[column] - width_of(cell) + 2;
    }
    text += '\n';
  }
  print(text);
}

std::string text_or_dash(const http::Json& text) {
  return text.is_null() ? "-" : text.text();
}

std::string list_or_dash(const http::Json& texts) {
  std::string list;
  for (const http::Json& text : texts.items()) {
    list += (list.empty() ? "" : ", ") + text.text();
  }
  return list.empty() ? "-" : list;
}

void print_created(const http::Json& created, bool as_json) {
  if (as_json) {
    print_json(created);
  } else {
    print(created["id"].text() + "\n");
  }
}

std::string local_time(const http::Json& time, const char* format) {
  std::tm parts{};
  strptime(time.text().c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  const std::time_t seconds = timegm(&parts);
  localtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

}  // namespace hutch::cli
