// The calls on a guest's commands and files.

#include "base/fail.h"
#include "base/file_type_names.h"
#include "base/size.h"
#include "c-api/arguments.h"

namespace hutch::c_api {
namespace {

// The guest decides how long a listing is, and the whole of it is held in memory.
constexpr size_t kMaxEntries = 1'000'000;
constexpr size_t kMaxNameBytes = 256 * kMiB;
constexpr uint64_t kMaxWholeFile = 64 * kMiB;

Command command_of(const hutch_command* options) {
  const hutch_command given = options_of(options);
  check_flags(given.flags, HUTCH_COMMAND_OPEN_STDIN);
  Command command{
      .argv = texts_of(given.argv),
      .shell = text_of(given.shell),
      .cwd = text_of(given.cwd),
      .environment = texts_of(given.environment),
      .user = text_of(given.user),
      .timeout_ms = given.timeout_ms,
      .open_stdin = (given.flags & HUTCH_COMMAND_OPEN_STDIN) != 0,
      .id = text_of(given.id),
      .limits = {given.max_memory, given.max_cpu_time_ms, narrowed(given.max_processes)}};
  if (std::max(given.terminal_rows, given.terminal_columns) > UINT16_MAX) {
    fail(ErrorCode::kInvalidArgument, "a terminal has at most {} rows and columns", UINT16_MAX);
  }
  if (given.terminal_rows > 0 && given.terminal_columns > 0) {
    command.terminal = {static_cast<uint16_t>(given.terminal_rows),
                        static_cast<uint16_t>(given.terminal_columns)};
  }
  return command;
}

hutch_result* give_result(CommandResult result) {
  const ExitStatus& exit = result.exit;
  Arena arena;
  const hutch_result converted{.exit_code = exit.code,
                               .signal = exit.signal,
                               .out = arena.bytes(std::move(result.out.bytes)),
                               .err = arena.bytes(std::move(result.err.bytes)),
                               .out_size = result.out.size,
                               .err_size = result.err.size,
                               .duration_ns = exit.duration_ns,
                               .cpu_time_ns = exit.usage.value_or(CommandUsage()).cpu_time_ns,
                               .peak_memory = exit.usage.value_or(CommandUsage()).peak_memory,
                               .timed_out = exit.timed_out,
                               .out_of_cpu_time = exit.out_of_cpu_time,
                               .out_of_memory = exit.out_of_memory,
                               .out_of_processes = exit.out_of_processes};
  return std::move(arena).give(converted);
}

std::string read_range(FileReader reader, uint64_t max_size) {
  std::string contents;
  while (const std::optional<std::string> piece = reader.next()) {
    if (contents.size() + piece->size() > max_size) {
      fail(ErrorCode::kLimitExceeded, "that is more than {}; give a length", format_size(max_size));
    }
    contents += *piece;
  }
  return contents;
}

GuestProcesses& processes_of(hutch_sandbox* sandbox) {
  return sandbox_of(sandbox).processes();
}

}  // namespace
}  // namespace hutch::c_api

using namespace hutch::c_api;

hutch_error* hutch_run(hutch_sandbox* sandbox, const hutch_command* command, const void* input,
                       size_t input_size, hutch_cancel* cancel, hutch_result** result) {
  const auto run = [&] {
    *result = give_result(processes_of(sandbox).run(command_of(command),
                                                    bytes_at(input, input_size), token_of(cancel)));
  };
  return attempt(run, result);
}

hutch_error* hutch_stream_start(hutch_sandbox* sandbox, const hutch_command* command,
                                hutch_cancel* cancel, hutch_stream** stream) {
  const auto start = [&] {
    *stream = Arena().give(
        hutch_stream{processes_of(sandbox).stream(command_of(command), token_of(cancel))});
  };
  return attempt(start, stream);
}

hutch_error* hutch_stream_next(hutch_stream* stream, hutch_chunk** chunk, hutch_result** result) {
  const auto next = [&] {
    if (stream == nullptr) {
      hutch::fail(hutch::ErrorCode::kInvalidArgument, "the stream is NULL");
    }
    std::optional<hutch::OutputChunk> piece = stream->output.next();
    if (!piece) {
      *result = give_result({.exit = stream->output.exit()});
      return;
    }
    Arena arena;
    const hutch_chunk converted{arena.bytes(std::move(piece->bytes)),
                                piece->stream == hutch::OutputStream::kStderr};
    *chunk = std::move(arena).give(converted);
  };
  return attempt(next, chunk, result);
}

hutch_error* hutch_process_start(hutch_sandbox* sandbox, const hutch_command* command,
                                 hutch_cancel* cancel, char** id) {
  const auto start = [&] {
    *id = give_text(processes_of(sandbox).start(command_of(command), token_of(cancel)).id);
  };
  return attempt(start, id);
}

hutch_error* hutch_process_wait(hutch_sandbox* sandbox, const char* id, hutch_cancel* cancel,
                                hutch_result** result) {
  const auto wait = [&] {
    *result = give_result(processes_of(sandbox).wait(text_of(id), token_of(cancel)));
  };
  return attempt(wait, result);
}

hutch_error* hutch_process_write(hutch_sandbox* sandbox, const char* id, const void* data,
                                 size_t size, hutch_cancel* cancel) {
  return attempt([&] {
    if (!processes_of(sandbox).write_stdin(text_of(id), bytes_at(data, size), token_of(cancel))) {
      hutch::fail(hutch::ErrorCode::kDisconnected, "the process's input is closed");
    }
  });
}

hutch_error* hutch_process_close_stdin(hutch_sandbox* sandbox, const char* id,
                                       hutch_cancel* cancel) {
  return attempt([&] { processes_of(sandbox).close_stdin(text_of(id), token_of(cancel)); });
}

hutch_error* hutch_process_signal(hutch_sandbox* sandbox, const char* id, int signal,
                                  hutch_cancel* cancel) {
  return attempt([&] { processes_of(sandbox).signal(text_of(id), signal, token_of(cancel)); });
}

hutch_error* hutch_file_read(hutch_sandbox* sandbox, const char* path, uint64_t offset,
                             uint64_t length, hutch_cancel* cancel, hutch_bytes** contents) {
  const auto read = [&] {
    const hutch::FileRange range{offset, length > 0 ? length : UINT64_MAX};
    hutch::FileReader reader =
        sandbox_of(sandbox).files().open(text_of(path), range, token_of(cancel));
    Arena arena;
    const hutch_bytes bytes =
        arena.bytes(read_range(std::move(reader), length > 0 ? length : kMaxWholeFile));
    *contents = std::move(arena).give(bytes);
  };
  return attempt(read, contents);
}

hutch_error* hutch_file_write(hutch_sandbox* sandbox, const char* path, const void* data,
                              size_t size, uint32_t mode, hutch_cancel* cancel) {
  return attempt([&] {
    sandbox_of(sandbox).files().write(text_of(path), bytes_at(data, size),
                                      mode > 0 ? std::optional(mode) : std::nullopt,
                                      token_of(cancel));
  });
}

hutch_error* hutch_file_list(hutch_sandbox* sandbox, const char* path, uint32_t depth,
                             hutch_cancel* cancel, hutch_file_info*** entries) {
  const auto list = [&] {
    hutch::FileListing listing =
        sandbox_of(sandbox).files().list(text_of(path), depth, token_of(cancel));
    Arena arena;
    std::vector<hutch_file_info*> items;
    size_t name_bytes = 0;
    while (const std::optional<hutch::FileInfo> file = listing.next()) {
      name_bytes += file->path.size() + file->link_target.size();
      if (items.size() == kMaxEntries || name_bytes > kMaxNameBytes) {
        hutch::fail(hutch::ErrorCode::kLimitExceeded,
                    "the listing is too long; list a smaller depth");
      }
      items.push_back(arena.keep(hutch_file_info{.path = arena.text(file->path),
                                                 .type = hutch::file_type_name(file->type),
                                                 .link_target = arena.text(file->link_target),
                                                 .size = file->size,
                                                 .modified_at_ms = file->modified_at_ms,
                                                 .mode = file->mode}));
    }
    *entries = std::move(arena).give_list(std::move(items));
  };
  return attempt(list, entries);
}
