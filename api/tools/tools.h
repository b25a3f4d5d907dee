#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string_view>

#include "api/tools/definitions.h"
#include "api/tools/results.h"
#include "base/io.h"

namespace hutch {
class ManagedSandbox;
class Sandbox;
}  // namespace hutch

namespace hutch::api {

class Service;

// Stock MCP clients give a call up after 60 s, whatever progress it reports.
inline constexpr std::chrono::seconds kLongestToolCall(50);

// An error that the model can fix, such as a bad argument or a missing file, is a result with
// `isError`. A crashed sandbox is booted again, and the next result says so. Any other failure of
// the sandbox is thrown.
Json run_tool(Service& service, ManagedSandbox& managed, std::string_view name, Json arguments,
              Deadline answer_by, const std::stop_token& stop);

// What a tool works with.
struct ToolCall {
  Service& service;
  ManagedSandbox& managed;
  Sandbox& sandbox;
  Input input;
  Deadline answer_by;
  std::stop_token stop;

  // Until `answer_by`, but long enough for a quick command.
  std::chrono::milliseconds time_left() const;

  // Runs `work`, which follows that process. Its token fires at a cancellation, which kills the
  // process and throws, and after time_left() from `start_clock`, which returns false.
  using Work =
      std::function<void(const std::stop_token& stop, const std::function<void()>& start_clock)>;
  bool finish_in_time(const std::string& process, const Work& work) const;

  // A paused sandbox is not woken for it.
  void kill_if_running(const std::string& process) const;
};

// exec_tool.cc
Json exec_tool(const ToolCall& call);

// job_tools.cc
Json read_job_tool(const ToolCall& call);
Json stop_job_tool(const ToolCall& call);

// file_tools.cc
Json read_file_tool(const ToolCall& call);
Json write_file_tool(const ToolCall& call);
Json list_files_tool(const ToolCall& call);
Json edit_file_tool(const ToolCall& call);

// search_tools.cc
Json search_files_tool(const ToolCall& call);
Json find_files_tool(const ToolCall& call);

// code_tool.cc
Json run_code_tool(const ToolCall& call);
// What runtime_read_job gives for code that became a job.
Json read_code_job(const ToolCall& call, const std::string& id, bool is_running);

}  // namespace hutch::api
