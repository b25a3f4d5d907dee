#pragma once

#include "base/file.h"
#include "http/server.h"

namespace hutch::cluster {

class Node;

// Serves the requests of messages.h, to whoever has the cluster's key, for as long as it lives.
class NodeServer {
 public:
  NodeServer(Node& node, Fd listener, const Path& key_file);
  ~NodeServer();

 private:
  http::Server server_;
};

}  // namespace hutch::cluster
