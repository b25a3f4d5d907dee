#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "http/json.h"

namespace hutch::cli {

// To stdout. It throws if that fails, as it does on a full disk.
void print(std::string_view text);
void print_json(const http::Json& json);

// Prints "hutch: MESSAGE" on stderr, with control characters escaped.
void warn(std::string_view message);

// For a copy: see client::CopyOptions.
void warn_of_skipped(std::string_view path);

// The text as it is, unless it holds control characters or invalid UTF-8: then quoted and escaped.
std::string printable(std::string_view text);

// Rows in aligned columns. Every cell goes through printable(), since any may come from a guest.
using Row = std::vector<std::string>;
void print_table(const std::vector<Row>& rows);

// For a cell whose value may be null.
std::string text_or_dash(const http::Json& text);
// For a cell whose value is a list of strings.
std::string list_or_dash(const http::Json& texts);

// What a command made: its id on a line, or all about it as JSON.
void print_created(const http::Json& created, bool as_json);

// "2026-01-02 03:04" in the local time zone, from one of the API's times.
std::string local_time(const http::Json& time, const char* format = "%F %R");

}  // namespace hutch::cli
