// `hutch ssh` and `hutch ssh-config`. OpenSSH's ProxyCommand is `hutch ssh --proxy`, which runs a
// guest's sshd on its standard streams. The API has authenticated both ends by then, so the
// user's key is one that Hutch makes, and the host's is new for each connection.

#include <sys/file.h>

#include <algorithm>
#include <cstdlib>

#include "base/child.h"
#include "base/fail.h"
#include "base/file_lock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/foreground.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"
#include "hutch/home.h"

namespace hutch::cli {

namespace {

constexpr std::string_view kHostSuffix = ".hutch";

// sshd runs as the user who logs in. SetEnv gives a session the variables that a command has.
constexpr const char* kSshdScript = R"sh(
sshd=$(PATH=$PATH:/usr/sbin:/sbin; command -v sshd) || {
  echo 'hutch: the sandbox has no sshd; install openssh-server in it, or in its image' >&2
  exit 127
}
set -e
[ ! -O / ] || mkdir -p /run/sshd
folder=$(mktemp -d /dev/shm/sshd-XXXXXX)
trap 'rm -r "$folder"' EXIT
ssh-keygen -q -t ed25519 -N '' -f "$folder/host" </dev/null
echo "$1" >"$folder/authorized"
awk 'BEGIN {
  printf "SetEnv"
  for (name in ENVIRON) {
    entry = name "=" ENVIRON[name]
    if (entry !~ /\n|^(_|OLDPWD|PWD|SHLVL|TERM)=/) {
      gsub(/[\\"]/, "\\\\&", entry)
      printf " \"%s\"", entry
    }
  }
  print ""
}' >"$folder/config"
"$sshd" -i -e -f "$folder/config" -h "$folder/host" -o "AuthorizedKeysFile $folder/authorized" \
  -o 'AuthenticationMethods publickey' -o 'StrictModes no' -o 'PermitRootLogin yes' \
  -o 'LogLevel FATAL' -o 'ClientAliveInterval 60' -o 'PrintMotd no' -o 'PrintLastLog no' \
  -o 'Subsystem sftp internal-sftp')sh";

Path obtain_ssh_key() {
  const Path folder = std::filesystem::absolute(default_home_path()) / "ssh";
  make_private_directories(folder);
  const FileLock alone(folder, LOCK_EX);
  Path key = folder / "id_ed25519";
  if (!file_exists(key) || !file_exists(key.native() + ".pub")) {
    remove_file(key);
    run_tool({"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "hutch", "-f", key});
  }
  return key;
}

// `special` are the letters that get `mark` before them.
std::string with_marks(std::string_view text, std::string_view special, std::string_view mark) {
  if (text.find_first_of("\r\n") != std::string_view::npos) {
    fail(ErrorCode::kInvalidArgument, "ssh's settings cannot hold the line break in {}",
         quote(text));
  }
  std::string marked;
  for (const char letter : text) {
    marked.append(special.find(letter) != std::string_view::npos ? mark : "").push_back(letter);
  }
  return marked;
}

std::string config_word(std::string_view text) {
  return '"' + with_marks(text, "\"\\", "\\") + '"';
}

// ssh expands % in a ProxyCommand, and then gives it to the user's shell.
std::string proxy_word(std::string_view text) {
  return "'" + with_marks(with_marks(text, "'", "'\\'"), "%", "%") + "'";
}

// An editor starts ssh without the variables of the user's shell. The API key is a secret, and is
// left out.
std::string proxy_command(std::string_view host) {
  std::string command =
      "env " + proxy_word("HUTCH_HOME=" + std::filesystem::absolute(default_home_path()).native());
  if (const auto address = client::ServiceAddress::from_environment()) {
    command += " " + proxy_word("HUTCH_URL=" + address->url);
    if (address->ca_file) {
      command += " " + proxy_word("HUTCH_CA_FILE=" +
                                  std::filesystem::absolute(*address->ca_file).native());
    }
  }
  return fmt::format("{} {} ssh --proxy --user '%r' {}", command,
                     proxy_word(executable_path().native()), host);
}

std::vector<std::string> ssh_settings(std::string_view host, std::string_view user) {
  return {"User " + config_word(user), "ProxyCommand " + proxy_command(host),
          "IdentityFile " + config_word(with_marks(obtain_ssh_key().native(), "%", "%")),
          "IdentitiesOnly yes", "PreferredAuthentications publickey", "StrictHostKeyChecking no",
          "UserKnownHostsFile /dev/null", "LogLevel ERROR",
          // A sandbox is not trusted, whatever the user gives other hosts.
          "ForwardAgent no", "ForwardX11 no"};
}

// The name comes from the guest, and goes into ssh's settings and a shell's line.
bool is_plain_word(std::string_view text) {
  return !text.empty() && !text.starts_with('-') && std::ranges::all_of(text, [](char letter) {
    return std::isalnum(static_cast<uint8_t>(letter)) != 0 || letter == '-' || letter == '_' ||
           letter == '.';
  });
}

std::string login_name(const client::RemoteSandbox& sandbox,
                       const std::optional<std::string>& user) {
  const Json ran = sandbox.exec(Json::Object{{"argv", Json::Array{"id", "-un"}}, {"user", user}});
  std::string name(trim(ran["stdout"].text()));
  if (ran["exitCode"].integer() != 0 || !is_plain_word(name)) {
    fail(ErrorCode::kUnsupported,
         "ssh needs a user that has an account in the sandbox; give --user");
  }
  return name;
}

int run_proxy(std::string name, const std::optional<std::string>& user) {
  name.resize(name.size() - (name.ends_with(kHostSuffix) ? kHostSuffix.size() : 0));
  const std::string key(trim(read_file(obtain_ssh_key().native() + ".pub")));
  ForegroundCommand command;
  command.body =
      Json::Object{{"argv", Json::Array{"sh", "-c", kSshdScript, "sshd", key}}, {"user", user}};
  // sshd ends with its input. A kill would also end what the user has left running, and ssh sends
  // SIGHUP before all that input has gone.
  command.outlives_connection = true;
  std::signal(SIGHUP, SIG_IGN);
  client::Client service = connect();
  return run_in_foreground({service, name}, command, Signals({SIGWINCH}));
}

}  // namespace

int ssh(CommandLine& line) {
  std::string name;
  std::optional<std::string> user;
  bool is_proxy = false;
  std::vector<std::string> rest;
  line.argument("NAME", name, kSandboxHelp);
  line.option("-u,--user", "USER", user, "Whom to log in as (the sandbox's user)");
  line.flag("--proxy", is_proxy, "Be the ProxyCommand that `hutch ssh-config` prints");
  line.optional_command(rest);
  line.parse();
  if (is_proxy) {
    return run_proxy(name, user);
  }

  client::Client service = connect();
  const client::RemoteSandbox sandbox(service, name);
  const std::string id = sandbox.request("GET")["id"].text();
  std::vector<std::string> words{"ssh"};
  for (const std::string& setting : ssh_settings(proxy_word(id), login_name(sandbox, user))) {
    words.insert(words.end(), {"-o", setting});
  }
  words.push_back(id + std::string(kHostSuffix));
  words.insert(words.end(), rest.begin(), rest.end());
  ::execvp("ssh", to_pointers(words).data());
  fail_errno(errno, "run ssh, which is in OpenSSH's client");
}

int ssh_config(CommandLine& line) {
  std::optional<std::string> name;
  std::optional<std::string> user;
  line.optional_argument("NAME", name, "One sandbox (any, as NAME.hutch)");
  line.option("-u,--user", "USER", user, "Whom to log in as (that sandbox's user, or else user)");
  line.parse();

  std::string host = "*";
  if (name) {
    client::Client service = connect();
    const client::RemoteSandbox sandbox(service, *name);
    user = login_name(sandbox, user);
    host = is_plain_word(*name) ? *name : sandbox.request("GET")["id"].text();
  }
  print(fmt::format("Host {}{}\n  {}\n", host, kHostSuffix,
                    join(ssh_settings("'%n'", user.value_or("user")), "\n  ")));
  return 0;
}

}  // namespace hutch::cli
