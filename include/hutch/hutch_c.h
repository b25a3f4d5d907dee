/* Hutch's C API, for C and for any language that can call it. It is a thin layer over the C++
 * headers beside this one, which say more about each call.
 *
 * Errors: A call that can fail returns NULL, or else an error, which you free. No exception leaves
 * the library. After an error the call's results are NULL.
 *
 * Memory: hutch_free() frees whatever a call has given you, handles too, with all that it points
 * to. The library keeps no pointer of yours, except the log's.
 *
 * Strings: They end in NUL. A list of strings or of structs ends in a NULL pointer. In what you
 * pass, NULL stands for an empty string or list.
 *
 * Options: Set `size` to the struct's size, and leave what you do not need zero. Each field is 64
 * bits wide, so there is no padding.
 *
 * Threads: Calls block. Every handle but a hutch_stream is safe from many threads.
 *
 * Cancelling: Each long call takes a hutch_cancel, or NULL. It then fails with "cancelled".
 *
 * The ABI: It is stable. Later versions only add functions, and fields at the ends of structs. So a
 * binding may declare only the first fields of any struct but hutch_mount and hutch_bytes.
 */

#ifndef HUTCH_HUTCH_C_H
#define HUTCH_HUTCH_C_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hutch_cancel hutch_cancel;
typedef struct hutch_home hutch_home;
typedef struct hutch_sandbox hutch_sandbox;
typedef struct hutch_stream hutch_stream;

typedef struct hutch_error {
  /* Such as "sandbox_not_found". The codes are those of the HTTP API, and never change. */
  const char* code;
  /* For the user. */
  const char* message;
} hutch_error;

/* A NUL follows the bytes, and is not counted. */
typedef struct hutch_bytes {
  const char* data;
  size_t size;
} hutch_bytes;

/* Such as "0.1.0". Do not free it. */
const char* hutch_version(void);

/* Does nothing with NULL. Freeing a running sandbox pauses it, and freeing an ephemeral one stops
 * it. Handles can be freed in any order. */
void hutch_free(const void* object);

hutch_error* hutch_cancel_new(hutch_cancel** cancel);
/* Cancels the calls that have been given it, and any that are given it later. */
void hutch_cancel_request(hutch_cancel* cancel);

/* ---- Homes */

enum hutch_home_flags {
  /* Sandboxes keep running when they are freed, and when the program ends. */
  HUTCH_HOME_DETACHED = 1,
  /* Runs monitors without namespaces and seccomp. Use it only for guests that you trust. */
  HUTCH_HOME_UNCONFINED = 2
};

typedef struct hutch_home_options {
  size_t size;
  /* By default $HUTCH_HOME, or else hutch/ in the user's state folder. */
  const char* path;
  /* Gets each event as a line, from any thread, until the home and its sandboxes are freed. */
  void (*log)(void* context, const char* line);
  void* log_context;
  /* A cgroup v2 folder, below which each monitor gets its limits. */
  const char* cgroup;
  /* 2, 3 or 4 offers guests no instruction beyond that level of x86-64. */
  uint64_t cpu_level;
  uint64_t flags;
} hutch_home_options;

/* `options` may be NULL. */
hutch_error* hutch_home_open(const hutch_home_options* options, hutch_home** home);

typedef struct hutch_sandbox_info {
  const char* id;
  const char* name;
  /* "running", "paused", "crashed" or "stopped". */
  const char* state;
  /* Each is KEY=VALUE. */
  const char* const* labels;
  const char* image;
  uint64_t memory;
  uint64_t disk;
  uint32_t cpus;
} hutch_sandbox_info;

/* Lists the sandboxes that have all these labels, without opening them. */
hutch_error* hutch_home_sandboxes(hutch_home* home, const char* const* labels,
                                  hutch_sandbox_info*** sandboxes);

hutch_error* hutch_home_snapshots(hutch_home* home, char*** ids);
hutch_error* hutch_snapshot_remove(hutch_home* home, const char* id);

hutch_error* hutch_volume_create(hutch_home* home, uint64_t size, char** id);
hutch_error* hutch_home_volumes(hutch_home* home, char*** ids);
/* Fails with "volume_in_use" while a running sandbox has the volume. */
hutch_error* hutch_volume_grow(hutch_home* home, const char* id, uint64_t size);
hutch_error* hutch_volume_remove(hutch_home* home, const char* id);

/* Stores or rotates a secret, which may be sent only to `hosts`. A scope names a group of them. */
hutch_error* hutch_secret_set(hutch_home* home, const char* scope, const char* key,
                              const char* value, const char* const* hosts);
hutch_error* hutch_home_secrets(hutch_home* home, const char* scope, char*** keys);
hutch_error* hutch_secret_remove(hutch_home* home, const char* scope, const char* key);

/* ---- Sandboxes */

/* What a sandbox may reach. */
typedef struct hutch_policy {
  size_t size;
  /* "public", "allow-list" or "none". By default "allow-list" if `allow` has rules, or else
   * "public". */
  const char* mode;
  /* Rules such as "*.example.com:443" or "10.0.0.0/8". A denial always wins. */
  const char* const* allow;
  const char* const* deny;
  /* Keys in `secret_scope`. Each becomes a variable that holds a placeholder. */
  const char* const* secrets;
  const char* secret_scope;
  /* PEM certificates to trust beside the usual roots. */
  const char* ca_roots;
  /* The text of a wg-quick file. */
  const char* wireguard;
  uint64_t bytes_per_second;
  uint64_t max_connections;
} hutch_policy;

typedef struct hutch_mount {
  const char* volume_id;
  const char* path;
  bool read_only;
} hutch_mount;

enum hutch_sandbox_flags {
  /* It is stopped when it is freed, and deleted by the next program if this one is killed. */
  HUTCH_SANDBOX_EPHEMERAL = 1,
  /* It can never have a network, and needs nothing of the host's. */
  HUTCH_SANDBOX_UNPLUGGED = 2
};

typedef struct hutch_sandbox_options {
  size_t size;
  /* By default "default", with 4 GiB of memory, 2 vCPUs and a disk of 10 GiB. */
  const char* image;
  uint64_t memory;
  uint64_t cpus;
  uint64_t flags;
  uint64_t disk;
  const char* name;
  /* Each is KEY=VALUE. */
  const char* const* labels;
  const char* const* environment;
  /* Starts from this snapshot, with its shape and, unless `policy` has a mode or rules to allow,
   * its policy. */
  const char* snapshot_id;
  const hutch_mount* mounts;
  size_t mount_count;
  const hutch_policy* policy;
} hutch_sandbox_options;

/* `options` may be NULL. */
hutch_error* hutch_sandbox_create(hutch_home* home, const hutch_sandbox_options* options,
                                  hutch_cancel* cancel, hutch_sandbox** sandbox);
/* It does not wake the sandbox. Any call into the guest does. */
hutch_error* hutch_sandbox_open(hutch_home* home, const char* id_or_name, hutch_sandbox** sandbox);

hutch_error* hutch_sandbox_describe(hutch_sandbox* sandbox, hutch_sandbox_info** info);
/* These two replace all the labels, and the whole policy. */
hutch_error* hutch_sandbox_set_labels(hutch_sandbox* sandbox, const char* const* labels,
                                      hutch_cancel* cancel);
hutch_error* hutch_sandbox_set_policy(hutch_sandbox* sandbox, const hutch_policy* policy,
                                      hutch_cancel* cancel);

/* An attempt by the guest that its policy refused. */
typedef struct hutch_denial {
  /* "tcp", "udp", "dns" or "https". */
  const char* protocol;
  const char* name;
  const char* address;
  const char* reason;
  uint64_t count;
  uint16_t port;
} hutch_denial;

hutch_error* hutch_sandbox_denials(hutch_sandbox* sandbox, hutch_denial*** denials);

hutch_error* hutch_sandbox_pause(hutch_sandbox* sandbox, hutch_cancel* cancel);
/* A crashed sandbox boots, with the files that it had synced. */
hutch_error* hutch_sandbox_wake(hutch_sandbox* sandbox, hutch_cancel* cancel);
/* Fills the array `copies` with `count` running copies. They get the parent's labels and these. */
hutch_error* hutch_sandbox_fork(hutch_sandbox* sandbox, uint32_t count, const char* const* labels,
                                hutch_cancel* cancel, hutch_sandbox** copies);
hutch_error* hutch_sandbox_snapshot(hutch_sandbox* sandbox, hutch_cancel* cancel, char** id);
hutch_error* hutch_sandbox_roll_back(hutch_sandbox* sandbox, const char* snapshot_id,
                                     hutch_cancel* cancel);
/* What is 0 stays as it is. Other vCPUs or memory boot the sandbox afresh, with its files. The disk
 * can only grow, which by itself keeps the processes. */
hutch_error* hutch_sandbox_resize(hutch_sandbox* sandbox, uint64_t cpus, uint64_t memory,
                                  uint64_t disk, hutch_cancel* cancel);
/* The end of what the guest has written to its serial console. It does not wake the sandbox. */
hutch_error* hutch_sandbox_console_log(hutch_sandbox* sandbox, hutch_cancel* cancel,
                                       hutch_bytes** log);
/* Ends the sandbox and deletes its state. The handle must still be freed. */
hutch_error* hutch_sandbox_stop(hutch_sandbox* sandbox);

/* ---- Commands */

enum hutch_command_flags {
  /* For hutch_process_write(). hutch_run() ignores it. */
  HUTCH_COMMAND_OPEN_STDIN = 1
};

typedef struct hutch_command {
  size_t size;
  /* Set one of these two. */
  const char* shell;
  const char* const* argv;
  const char* cwd;
  /* Each is KEY=VALUE. */
  const char* const* environment;
  const char* user;
  uint64_t timeout_ms;
  /* Limits for the command and all that it starts. They hold only against a user without sudo. */
  uint64_t max_memory;
  uint64_t max_cpu_time_ms;
  uint64_t max_processes;
  uint64_t flags;
  /* While a process with this id is listed, the same command joins it. By default a random one. */
  const char* id;
  /* If neither is 0, it runs on a terminal. */
  uint64_t terminal_rows;
  uint64_t terminal_columns;
} hutch_command;

/* How a command ended. One that fails gives a result, and no error. */
typedef struct hutch_result {
  /* As a shell gives it. 124 after a timeout. */
  int32_t exit_code;
  int32_t signal;
  /* Of a stream over 1 MiB, the first and the last 512 KiB. */
  hutch_bytes out;
  hutch_bytes err;
  /* How much it wrote. */
  uint64_t out_size;
  uint64_t err_size;
  uint64_t duration_ns;
  /* These two count all that it started. They are 0 in a guest that Hutch 0.1.0 booted. */
  uint64_t cpu_time_ns;
  uint64_t peak_memory;
  /* It ran past its timeout or its limit on CPU time. */
  bool timed_out;
  bool out_of_cpu_time;
  bool out_of_memory;
  bool out_of_processes;
} hutch_result;

/* Runs a command to its end, with all of its standard input. Cancelling kills it. */
hutch_error* hutch_run(hutch_sandbox* sandbox, const hutch_command* command, const void* input,
                       size_t input_size, hutch_cancel* cancel, hutch_result** result);

typedef struct hutch_chunk {
  hutch_bytes bytes;
  bool is_stderr;
} hutch_chunk;

/* Starts a command, whose output you then read as it comes. Cancelling kills it, also during a
 * hutch_stream_next(). Freeing the stream otherwise leaves it running. */
hutch_error* hutch_stream_start(hutch_sandbox* sandbox, const hutch_command* command,
                                hutch_cancel* cancel, hutch_stream** stream);
/* Waits, and gives either a chunk or, once the command has ended, its result without output. */
hutch_error* hutch_stream_next(hutch_stream* stream, hutch_chunk** chunk, hutch_result** result);

/* Starts a command in the background. The rest also take the `id` of a command that is streamed. */
hutch_error* hutch_process_start(hutch_sandbox* sandbox, const hutch_command* command,
                                 hutch_cancel* cancel, char** id);
hutch_error* hutch_process_wait(hutch_sandbox* sandbox, const char* id, hutch_cancel* cancel,
                                hutch_result** result);
/* Fails with "disconnected" if the process's input is closed. */
hutch_error* hutch_process_write(hutch_sandbox* sandbox, const char* id, const void* data,
                                 size_t size, hutch_cancel* cancel);
hutch_error* hutch_process_close_stdin(hutch_sandbox* sandbox, const char* id,
                                       hutch_cancel* cancel);
/* SIGKILL ends all that the process started. */
hutch_error* hutch_process_signal(hutch_sandbox* sandbox, const char* id, int signal,
                                  hutch_cancel* cancel);

/* ---- Files. A relative path starts at the working folder. */

/* Reads from `offset` to the end, or `length` bytes if that is not 0. Without a length, more than
 * 64 MiB fails with "limit_exceeded". */
hutch_error* hutch_file_read(hutch_sandbox* sandbox, const char* path, uint64_t offset,
                             uint64_t length, hutch_cancel* cancel, hutch_bytes** contents);
/* Replaces the file atomically, and makes missing folders. With a `mode` of 0, a file that is there
 * keeps its mode, and a new one gets 0644. */
hutch_error* hutch_file_write(hutch_sandbox* sandbox, const char* path, const void* data,
                              size_t size, uint32_t mode, hutch_cancel* cancel);

typedef struct hutch_file_info {
  /* Relative to the listed folder. */
  const char* path;
  /* "file", "directory", "symlink" or "other". */
  const char* type;
  const char* link_target;
  uint64_t size;
  int64_t modified_at_ms;
  uint32_t mode;
} hutch_file_info;

/* Depth 1 is what the folder itself holds. More than 1,000,000 entries, or 256 MiB of names, fail
 * with "limit_exceeded". */
hutch_error* hutch_file_list(hutch_sandbox* sandbox, const char* path, uint32_t depth,
                             hutch_cancel* cancel, hutch_file_info*** entries);

#ifdef __cplusplus
}
#endif

#endif
