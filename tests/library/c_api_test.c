// Every call of the C API, from C and with real guests. It is built against an installed copy.

#include <hutch/hutch_c.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(bool condition, const char* what, int line) {
  if (!condition) {
    fprintf(stderr, "line %d: %s\n", line, what);
    exit(1);
  }
}

static void expect(const char* code, hutch_error* error, int line) {
  require(strcmp(error == NULL ? "" : error->code, code) == 0,
          error == NULL ? "no error" : error->message, line);
  hutch_free(error);
}

#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define SAME(text, expected) require(strcmp(text, expected) == 0, text, __LINE__)
#define FAILS(code, call) expect(code, call, __LINE__)
#define OK(call) expect("", call, __LINE__)
#define LIST(...) ((const char* const[]){__VA_ARGS__, NULL})
#define COMMAND(...) (&(hutch_command){.size = sizeof(hutch_command), __VA_ARGS__})
#define PRINTS(sandbox, line, expected) prints(sandbox, line, expected, __LINE__)

static void prints(hutch_sandbox* sandbox, const char* shell, const char* expected, int line) {
  hutch_result* result;
  expect("", hutch_run(sandbox, COMMAND(.shell = shell), NULL, 0, NULL, &result), line);
  require(strcmp(result->out.data, expected) == 0, result->out.data, line);
  hutch_free(result);
}

static bool has(char** list, const char* text) {
  bool is_there = false;
  for (char** item = list; *item != NULL; ++item) {
    is_there = is_there || strcmp(*item, text) == 0;
  }
  hutch_free(list);
  return is_there;
}

static void test_commands(hutch_sandbox* sandbox) {
  hutch_result* result;
  OK(hutch_run(
      sandbox,
      COMMAND(.argv = LIST("sh", "-c", "cat; echo $A $B >&2; exit 3"), .environment = LIST("B=b")),
      "a\0b", 3, NULL, &result));
  REQUIRE(result->exit_code == 3 && result->out.size == 3 &&
          memcmp(result->out.data, "a\0b", 4) == 0);
  SAME(result->err.data, "a b\n");
  REQUIRE(result->cpu_time_ns > 0 && result->peak_memory > 0);
  hutch_free(result);
  OK(hutch_run(sandbox, COMMAND(.shell = "tail /dev/zero", .max_memory = 8 << 20), NULL, 0, NULL,
               &result));
  REQUIRE(result->out_of_memory);
  hutch_free(result);

  char* id;
  OK(hutch_process_start(
      sandbox, COMMAND(.shell = "cat; sleep 1000", .flags = HUTCH_COMMAND_OPEN_STDIN), NULL, &id));
  OK(hutch_process_write(sandbox, id, "in", 2, NULL));
  OK(hutch_process_close_stdin(sandbox, id, NULL));
  FAILS("disconnected", hutch_process_write(sandbox, id, "late", 4, NULL));
  OK(hutch_process_signal(sandbox, id, SIGKILL, NULL));
  OK(hutch_process_wait(sandbox, id, NULL, &result));
  REQUIRE(result->signal == SIGKILL);
  hutch_free(result);
  hutch_free(id);

  hutch_cancel* cancel;
  hutch_stream* stream;
  hutch_chunk* chunk;
  OK(hutch_cancel_new(&cancel));
  OK(hutch_stream_start(sandbox, COMMAND(.shell = "echo up >&2; sleep 1000", .id = "s"), cancel,
                        &stream));
  OK(hutch_stream_next(stream, &chunk, &result));
  REQUIRE(result == NULL && chunk->is_stderr && chunk->bytes.size == 3);
  hutch_free(chunk);
  hutch_cancel_request(cancel);
  FAILS("cancelled", hutch_stream_next(stream, &chunk, &result));
  FAILS("cancelled", hutch_sandbox_pause(sandbox, cancel));
  hutch_free(cancel);
  hutch_free(stream);
  OK(hutch_process_wait(sandbox, "s", NULL, &result));
  REQUIRE(result->signal == SIGKILL);
  hutch_free(result);
}

static void test_files(hutch_sandbox* sandbox) {
  hutch_bytes* contents;
  hutch_file_info** entries;
  OK(hutch_file_write(sandbox, "/data/d/file", "hello", 5, 0600, NULL));
  OK(hutch_file_read(sandbox, "/data/d/file", 1, 3, NULL, &contents));
  SAME(contents->data, "ell");
  hutch_free(contents);
  FAILS("file_not_found", hutch_file_read(sandbox, "nothing", 0, 0, NULL, &contents));
  REQUIRE(contents == NULL);
  OK(hutch_file_list(sandbox, "/data/d", 1, NULL, &entries));
  REQUIRE(entries[0]->size == 5 && entries[0]->mode == 0600 && entries[1] == NULL);
  SAME(entries[0]->type, "file");
  hutch_free(entries);
}

static void test_network(hutch_sandbox* sandbox) {
  hutch_denial** denials;
  PRINTS(sandbox, "[ -n \"$TOKEN\" ] && echo $TOKEN | grep -c the-value", "0\n");
  OK(hutch_sandbox_set_policy(sandbox,
                              &(hutch_policy){.size = sizeof(hutch_policy), .mode = "None"}, NULL));
  PRINTS(sandbox, "echo hello | nc 203.0.113.9 81", "");
  OK(hutch_sandbox_denials(sandbox, &denials));
  REQUIRE(denials[0] != NULL && denials[0]->port == 81);
  hutch_free(denials);
}

static void test_saves(hutch_home* home, hutch_sandbox* sandbox) {
  char* snapshot;
  char** ids;
  hutch_sandbox* copies[2];
  PRINTS(sandbox, "echo 1 >/dev/shm/n", "");
  OK(hutch_sandbox_snapshot(sandbox, NULL, &snapshot));
  PRINTS(sandbox, "echo 2 >/dev/shm/n", "");
  OK(hutch_sandbox_pause(sandbox, NULL));
  OK(hutch_sandbox_fork(sandbox, 2, LIST("copy=yes"), NULL, copies));
  for (int index = 0; index < 2; ++index) {
    PRINTS(copies[index], "cat /dev/shm/n", "2\n");
    OK(hutch_sandbox_stop(copies[index]));
    hutch_free(copies[index]);
  }
  OK(hutch_sandbox_wake(sandbox, NULL));
  OK(hutch_sandbox_roll_back(sandbox, snapshot, NULL));
  PRINTS(sandbox, "cat /dev/shm/n", "1\n");
  OK(hutch_home_snapshots(home, &ids));
  REQUIRE(has(ids, snapshot));
  OK(hutch_snapshot_remove(home, snapshot));
  hutch_free(snapshot);
}

static void test_paused(hutch_home* home, hutch_sandbox* sandbox, const char* volume) {
  hutch_bytes* log;
  OK(hutch_sandbox_console_log(sandbox, NULL, &log));
  REQUIRE(strstr(log->data, "from C") != NULL);
  hutch_free(log);
  OK(hutch_volume_grow(home, volume, 256 << 20));
  FAILS("invalid_argument", hutch_sandbox_resize(sandbox, 0, 0, 1 << 30, NULL));
  OK(hutch_sandbox_resize(sandbox, 0, 0, 11ULL << 30, NULL));
}

static void test_mistakes(hutch_home* home) {
  hutch_sandbox* sandbox;
  struct {
    hutch_sandbox_options known;
    uint64_t later;
  } newer = {{.size = sizeof newer}, 1};
  FAILS("unsupported", hutch_sandbox_create(home, &newer.known, NULL, &sandbox));
  FAILS("invalid_argument",
        hutch_sandbox_create(home, &(hutch_sandbox_options){0}, NULL, &sandbox));
  FAILS("invalid_argument", hutch_sandbox_create(NULL, NULL, NULL, &sandbox));
  FAILS("invalid_argument", hutch_sandbox_create(home, NULL, NULL, NULL));
  FAILS("sandbox_not_found", hutch_sandbox_open(home, NULL, &sandbox));
  hutch_free(NULL);
}

int main(void) {
  hutch_home* home;
  char* volume;
  char** texts;
  OK(hutch_home_open(NULL, &home));
  test_mistakes(home);
  OK(hutch_volume_create(home, 128 << 20, &volume));
  OK(hutch_home_volumes(home, &texts));
  REQUIRE(has(texts, volume));
  OK(hutch_secret_set(home, "c", "TOKEN", "the-value", LIST("api.example.com")));
  OK(hutch_home_secrets(home, "c", &texts));
  REQUIRE(has(texts, "TOKEN"));

  const hutch_sandbox_options options = {
      .size = sizeof options,
      .image = "minimal",
      .memory = 256 << 20,
      .cpus = 1,
      .name = volume,
      .environment = LIST("A=a"),
      .mounts = &(hutch_mount){.volume_id = volume, .path = "/data"},
      .mount_count = 1,
      .policy =
          &(hutch_policy){
              .size = sizeof(hutch_policy), .secrets = LIST("TOKEN"), .secret_scope = "c"},
  };
  hutch_sandbox* sandbox;
  OK(hutch_sandbox_create(home, &options, NULL, &sandbox));
  test_commands(sandbox);
  test_files(sandbox);
  test_network(sandbox);
  test_saves(home, sandbox);

  hutch_sandbox_info** listed;
  hutch_sandbox_info* info;
  OK(hutch_sandbox_set_labels(sandbox, LIST("from=c=1"), NULL));
  PRINTS(sandbox, "echo '<2>from C' | sudo tee /dev/kmsg >/dev/null", "");
  FAILS("volume_in_use", hutch_volume_grow(home, volume, 256 << 20));
  hutch_free(sandbox);
  OK(hutch_home_sandboxes(home, LIST("from=c=1"), &listed));
  SAME(listed[0]->state, "paused");
  OK(hutch_sandbox_open(home, listed[0]->name, &sandbox));
  test_paused(home, sandbox, volume);
  OK(hutch_sandbox_describe(sandbox, &info));
  SAME(info->state, "paused");
  REQUIRE(info->disk == 11ULL << 30 && info->memory == 256 << 20 && info->cpus == 1);
  SAME(info->id, listed[0]->id);
  SAME(info->labels[0], "from=c=1");
  hutch_free(info);
  hutch_free(listed);

  OK(hutch_sandbox_stop(sandbox));
  OK(hutch_volume_remove(home, volume));
  OK(hutch_secret_remove(home, "c", "TOKEN"));
  hutch_free(volume);
  hutch_free(home);
  hutch_free(sandbox);
  printf("passed with %s\n", hutch_version());
}
