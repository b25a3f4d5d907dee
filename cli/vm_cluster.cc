#include <csignal>
#include <thread>

#include "cli/cluster_flags.h"
#include "cli/monitor_flags.h"
#include "cli/signals.h"
#include "cli/site_flags.h"
#include "cli/vm.h"
#include "http/socket.h"
#include "http/tcp_address.h"
#include "service/cluster/node.h"

namespace hutch::cli {

int vm_of_cluster(CommandLine& line) {
  std::string id;
  std::optional<std::string> file;
  std::optional<std::string> job;
  std::optional<std::string> listen;
  std::optional<std::string> node_name;
  line.argument("ID", id, "The sandbox, which the cluster's service has made");
  line.option("--cluster", "FILE", file, "The cluster's settings");
  line.option("--job", "NAME", job, "The job that the service made for it (required)");
  line.option("--listen", "HOST:PORT", listen, "Where the service can reach this (required)");
  line.option("--node", "NAME", node_name, "What to call this machine (its address)");
  MonitorFlags monitors(line);
  SiteFlags site(line);
  line.parse();
  if (!file || !job || !listen) {
    line.refuse("--cluster, --job and --listen are required");
  }

  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  http::TcpAddress address = http::TcpAddress::parse(*listen);
  Fd listener = http::listen_tcp(address.host, address.port);
  address.port = http::local_port(listener.get());
  HomeOptions home = monitors.options(default_home_path(), Log::to_stderr());
  home.network = site.site();
  cluster::Node node({.config = read_cluster_file(*file),
                      .home = std::move(home),
                      .sandbox_id = id,
                      .job = *job,
                      .node_name = node_name.value_or(address.host),
                      .address = address.text(),
                      .listener = std::move(listener)});

  std::stop_source ending;
  std::jthread watcher([&](const std::stop_token& stop) {
    signals.next(stop);
    ending.request_stop();
  });
  node.run(ending.get_token());
  // Wait for a signal even after the sandbox has ended: if this process exited, the scheduler would
  // start it again. The service stops the job.
  watcher.join();
  return 0;
}

}  // namespace hutch::cli
