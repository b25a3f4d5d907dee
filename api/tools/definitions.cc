#include <algorithm>

#include "api/tools/tools.h"
#include "base/format.h"
#include "base/text.h"

namespace hutch::api {

namespace {

// Keep this short: it is part of every request to the model.
constexpr std::string_view kDefinitions = R"json([
{
  "name": "runtime_exec",
  "title": "Run a command",
  "description": "Run a shell command in your own Linux sandbox, and get its exitCode, stdout and stderr. Each call starts a new shell in the working directory (usually /workspace), with no input: files and background processes last between calls, but cd and export do not. You are root, or usually have password-less sudo. To leave a server running, end the command with &. Output over 32 KiB is cut in the middle, so redirect it to a file if you need all of it.",
  "inputSchema": {
    "type": "object",
    "properties": {
      "command": {"type": "string", "description": "The command line, such as: python3 report.py | tail -n 20"},
      "cwd": {"type": "string", "description": "The directory to run in. Default: the working directory."},
      "timeoutSeconds": {"type": "number", "minimum": 1, "description": "After this long the command and all it started are killed, and exitCode is 124. Default: 60. Raise it for installs and builds."}
    },
    "required": ["command"],
    "additionalProperties": false
  },
  "outputSchema": {
    "type": "object",
    "properties": {
      "exitCode": {"type": "integer"},
      "stdout": {"type": "string"},
      "stderr": {"type": "string"},
      "note": {"type": "string", "description": "Why the command was killed, if it was."}
    },
    "required": ["exitCode", "stdout", "stderr"]
  },
  "annotations": {"readOnlyHint": false, "destructiveHint": true, "idempotentHint": false, "openWorldHint": true}
},
{
  "name": "runtime_read_file",
  "title": "Read a file",
  "description": "Read a file in the sandbox. Text comes back as it is, 64 KiB at a time. A PNG, JPEG, GIF or WebP file comes back as an image, so use this to look at a plot or a screenshot.",
  "inputSchema": {
    "type": "object",
    "properties": {
      "path": {"type": "string", "description": "An absolute path, or one relative to the working directory."},
      "offset": {"type": "integer", "minimum": 0, "description": "The byte to start from, to go on with a long file. Default: 0."}
    },
    "required": ["path"],
    "additionalProperties": false
  },
  "annotations": {"readOnlyHint": true, "openWorldHint": false}
},
{
  "name": "runtime_write_file",
  "title": "Write a file",
  "description": "Create a text file in the sandbox, or replace all of one. Missing directories are created. The content is written exactly as given, so nothing needs quoting for a shell.",
  "inputSchema": {
    "type": "object",
    "properties": {
      "path": {"type": "string", "description": "An absolute path, or one relative to the working directory."},
      "content": {"type": "string", "description": "The whole content of the file."}
    },
    "required": ["path", "content"],
    "additionalProperties": false
  },
  "annotations": {"readOnlyHint": false, "destructiveHint": true, "idempotentHint": true, "openWorldHint": false}
},
{
  "name": "runtime_list_files",
  "title": "List files",
  "description": "List a directory in the sandbox, hidden files included, one entry a line. Directories end in /, and files show their size.",
  "inputSchema": {
    "type": "object",
    "properties": {
      "path": {"type": "string", "description": "The directory. Default: the working directory."},
      "depth": {"type": "integer", "minimum": 1, "maximum": 32, "description": "How many levels to list. Default: 1."}
    },
    "additionalProperties": false
  },
  "annotations": {"readOnlyHint": true, "openWorldHint": false}
}
])json";

std::vector<std::string_view> tool_names() {
  std::vector<std::string_view> names;
  for (const http::Json& tool : tool_definitions().items()) {
    names.emplace_back(tool["name"].text());
  }
  return names;
}

}  // namespace

const http::Json& tool_definitions() {
  static const http::Json kParsed = http::Json::parse(kDefinitions);
  return kParsed;
}

http::Json tool_error(std::string_view message) {
  const http::Json text = http::Json::Object{{"type", "text"}, {"text", message}};
  return http::Json::Object{{"content", http::Json::Array{text}}, {"isError", true}};
}

bool is_tool(std::string_view name) {
  return std::ranges::count(tool_names(), name) != 0;
}

std::string no_such_tool(std::string_view name) {
  return fmt::format("there is no tool named {}; the tools are {}", quote(name.substr(0, 100)),
                     join(tool_names(), ", "));
}

}  // namespace hutch::api
