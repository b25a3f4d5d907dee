#pragma once

#include <string>

#include "api/input.h"
#include "hutch/processes.h"

// Commands and their results as JSON.

namespace hutch::api {

// The fields that read_command() reads, and `more` that the route reads itself.
FieldNames command_fields(const FieldNames& more);
Command read_command(const Input& input);
TerminalSize read_terminal_size(const Input& input);
// A number, or a name such as "SIGTERM" or "term".
int read_signal(const Input& input, std::string_view name);
// Reads environment variables, and refuses a name that is empty or holds "=".
std::map<std::string, std::string> read_environment(const Input& input, std::string_view name);

enum class Encoding { kUtf8, kBase64 };
Encoding read_encoding(const Input& input);

Json exit_json(const ExitStatus& exit);
Json process_json(const ProcessInfo& process);
Json result_json(const CommandResult& result, Encoding encoding);

}  // namespace hutch::api
