import os
import subprocess

AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]


class Debian:
    """A new root folder. Its commands have their own processes, and end together."""

    def __init__(self, folder, release, packages):
        self.folder = folder
        include = "--include=" + ",".join(["ca-certificates", "mount", *map(str, packages)])
        bootstrap = ["mmdebstrap", "--mode=root", "--variant=apt", "--hook-dir"]
        bootstrap += ["/usr/share/mmdebstrap/hooks/file-mirror-automount", include, release, folder]
        if release == "forky":
            # Testing's lists expire after a week, and a mirror may be older. They are still signed.
            bootstrap.insert(1, "--aptopt=Acquire::Check-Valid-Until false")
        subprocess.run([*AS_ROOT, "unshare", "--mount", *bootstrap], check=True)

    def run(self, script, shares=()):
        """With no network. `shares` appear at their own paths."""
        mounts = f"mount --rbind {self.folder} {self.folder}"
        for share in ["/dev", "/sys", *shares]:
            mounts += f" && mkdir -p {self.folder}{share} && mount -R {share} {self.folder}{share}"
        # Unlike a chroot, a real root lets a user make namespaces.
        enter = f"{mounts} && cd {self.folder} && mount -t proc proc proc && ip link set lo up"
        enter += ' && pivot_root . mnt && umount -l /mnt && exec env -i PATH=$PATH bash -ec "$0"'
        alone = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child"]
        command = [*AS_ROOT, *alone, "env", "PATH=/usr/sbin:/usr/bin", "sh", "-c", enter, script]
        return subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL)
