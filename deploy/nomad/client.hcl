# What a Nomad client needs in order to be one of Hutch's nodes. Add it to the client's own files.

client {
  enabled = true

  # A drained sandbox has this long to save itself.
  max_kill_timeout = "10m"

  # sandbox.nomad.hcl reads these, and hutch_cpu_class, which hutch-node.service sets.
  meta {
    hutch_command = "/usr/bin/hutch"
    hutch_cluster = "/etc/hutch/cluster.json"
    hutch_home    = "/var/lib/hutch-node"
  }
}

plugin "raw_exec" {
  config {
    enabled = true
  }
}
