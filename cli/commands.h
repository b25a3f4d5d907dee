#pragma once

#include "cli/command_line.h"

// One function for each subcommand, in a file of its name. main.cc has their table.

namespace hutch::cli {

int backup(CommandLine& line);
int bench(CommandLine& line);
int console(CommandLine& line);
int cp(CommandLine& line);
int cpu_class(CommandLine& line);
int create(CommandLine& line);
int denials(CommandLine& line);
int doctor(CommandLine& line);
int e2b(CommandLine& line);
int events(CommandLine& line);
int exec(CommandLine& line);
int fork(CommandLine& line);
int forward(CommandLine& line);
int image(CommandLine& line);
int inspect(CommandLine& line);
int key(CommandLine& line);
int logs(CommandLine& line);
int ls(CommandLine& line);
int make_bundle(CommandLine& line);
int mcp(CommandLine& line);
int network(CommandLine& line);
int pause(CommandLine& line);
int preview(CommandLine& line);
int ps(CommandLine& line);
int quota(CommandLine& line);
int read(CommandLine& line);
int resize(CommandLine& line);
int restore(CommandLine& line);
int run(CommandLine& line);
int secret(CommandLine& line);
int serve(CommandLine& line);
int shell(CommandLine& line);
int shutdown(CommandLine& line);
int snapshot(CommandLine& line);
int ssh(CommandLine& line);
int ssh_config(CommandLine& line);
int stats(CommandLine& line);
int stop(CommandLine& line);
int update(CommandLine& line);
int usage(CommandLine& line);
int vm(CommandLine& line);
int volume(CommandLine& line);
int wake(CommandLine& line);
int watch(CommandLine& line);
int write(CommandLine& line);

}  // namespace hutch::cli
