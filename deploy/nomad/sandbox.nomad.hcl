# The job of one sandbox. `hutch serve --launcher nomad` has this built in, and fills in the
# variables. To change it, give a copy to --nomad-job.

variable "job" {}
variable "sandbox" {}
variable "cpus" {}
variable "memory_mib" {}

# A regular expression for the start of a suitable node's CPU class. Empty if any node will do.
variable "cpu_class" {}

job "hutch" {
  id   = var.job
  name = var.job
  type = "service"

  # Only the nodes that advertise a class can run sandboxes.
  constraint {
    attribute = "${meta.hutch_cpu_class}"
    operator  = "regexp"
    value     = "^${var.cpu_class}"
  }

  group "sandbox" {
    network {
      port "link" {}
    }

    restart {
      attempts = 2
      delay    = "2s"
      mode     = "fail"
    }

    reschedule {
      unlimited      = true
      delay          = "5s"
      delay_function = "exponential"
      max_delay      = "1m"
    }

    # The job has one copy and is never updated, so Nomad need not make a deployment for it.
    update {
      max_parallel = 0
    }

    migrate {
      health_check     = "task_states"
      min_healthy_time = "1s"
    }

    task "vm" {
      # The monitor confines itself, which takes namespaces that other drivers would deny it.
      driver = "raw_exec"

      config {
        command = "${meta.hutch_command}"
        args = [
          "vm", var.sandbox,
          "--job", var.job,
          "--cluster", "${meta.hutch_cluster}",
          "--listen", "${NOMAD_ADDR_link}",
          "--node", "${node.unique.name}",
        ]
      }

      env {
        HUTCH_HOME = "${meta.hutch_home}"
      }

      # When its node is drained, the task has this long after SIGTERM to save the sandbox.
      kill_signal  = "SIGTERM"
      kill_timeout = "10m"

      # This reserves all of the guest's memory, though a guest takes only the pages that it
      # touches. To fit more sandboxes on a node, make this `memory_max`, and lower `memory`.
      # That needs `nomad operator scheduler set-config -memory-oversubscription=true`.
      resources {
        cpu    = 100 * convert(var.cpus, number)
        memory = floor(convert(var.memory_mib, number) * 65 / 64) + 256
      }

      logs {
        max_files     = 2
        max_file_size = 1
      }
    }

    ephemeral_disk {
      size = 10
    }
  }
}
