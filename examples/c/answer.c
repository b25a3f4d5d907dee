// Writes a file in a sandbox, forks the sandbox, and streams a command's output from the copy.
//
//   cc answer.c $(pkg-config --cflags --libs hutch) && ./a.out
//   cmake -B build && cmake --build build && build/answer

#include <hutch/hutch_c.h>
#include <stdio.h>
#include <stdlib.h>

static void check(hutch_error* error) {
  if (error != NULL) {
    fprintf(stderr, "%s: %s\n", error->code, error->message);
    exit(1);
  }
}

int main(void) {
  hutch_home* home;
  check(hutch_home_open(NULL, &home));

  const hutch_sandbox_options options = {.size = sizeof options,
                                         .image = "minimal",
                                         .memory = 256 << 20,
                                         .cpus = 1,
                                         .flags = HUTCH_SANDBOX_EPHEMERAL};
  hutch_sandbox* sandbox;
  check(hutch_sandbox_create(home, &options, NULL, &sandbox));
  check(hutch_file_write(sandbox, "n", "6", 1, 0, NULL));

  hutch_sandbox* copy;
  check(hutch_sandbox_fork(sandbox, 1, NULL, NULL, &copy));

  const hutch_command command = {.size = sizeof command, .shell = "echo $(($(cat n) * 7))"};
  hutch_stream* stream;
  check(hutch_stream_start(copy, &command, NULL, &stream));
  hutch_result* result = NULL;
  while (result == NULL) {
    hutch_chunk* chunk;
    check(hutch_stream_next(stream, &chunk, &result));
    if (chunk != NULL) {
      fwrite(chunk->bytes.data, 1, chunk->bytes.size, chunk->is_stderr ? stderr : stdout);
    }
    hutch_free(chunk);
  }

  const int status = result->exit_code;
  hutch_free(result);
  hutch_free(stream);
  hutch_free(copy);
  hutch_free(sandbox);
  hutch_free(home);
  return status;
}
