# A batch job that runs one shell line in a sandbox. Its node needs /dev/kvm, the raw_exec driver, and
# no Hutch: Nomad fetches the file that `hutch bundle` wrote.
#
#   nomad job run -var bundle=https://example.com/job -var 'script=uname -a' batch.nomad.hcl

variable "bundle" {
  description = "The bundle's URL"
}

variable "script" {}

variable "cpus" {
  default = 2
}

variable "memory_mib" {
  default = 1024
}

variable "home" {
  description = "The folder on each node in which launches share the image and the template"
  default     = "/var/lib/hutch-jobs"
}

job "hutch-batch" {
  type = "batch"

  group "job" {
    # The script's status is the task's, and a failure is final.
    restart {
      attempts = 0
      mode     = "fail"
    }

    reschedule {
      attempts  = 0
      unlimited = false
    }

    task "job" {
      # The monitor confines itself, which takes namespaces that other drivers would deny it.
      driver = "raw_exec"

      artifact {
        source      = var.bundle
        destination = "local/job"
        mode        = "file"
      }

      # In a file, because Nomad would take a shell's ${NAME} in an argument for its own.
      template {
        data        = "{{ base64Decode \"${base64encode(var.script)}\" }}"
        destination = "local/script"
        once        = true
      }

      config {
        command = "local/job"
        args = [
          "vm",
          "--cpus", var.cpus,
          "--memory", "${var.memory_mib}MiB",
          "--copy-in", "${NOMAD_TASK_DIR}/script:/tmp/script",
          "--usage", "${NOMAD_ALLOC_DIR}/usage.json",
          "--", "sh", "/tmp/script",
        ]
      }

      env {
        HUTCH_HOME = var.home
      }

      # The script gets the signal, and has this long to end.
      kill_signal  = "SIGTERM"
      kill_timeout = "30s"

      resources {
        cpu    = 100 * convert(var.cpus, number)
        memory = floor(convert(var.memory_mib, number) * 65 / 64) + 256
      }
    }
  }
}
