"""Debian's Squid with Debian's squid.conf, and a login where its conf.d would be."""

import base64
import re
import secrets
import shlex

from harness import ROOT
from harness.paths import SQUID

PORT, INTERCEPTING_PORT = 3128, 3129
USER, PASSWORD = "hutch", "s3cr@t#word"
# From `openssl passwd -apr1`.
PASSWORD_HASH = "$apr1$tests$zTXSXCviWtcRESO1bPUK30"
CREDENTIALS = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
LOADER = f"{SQUID}/lib/ld-linux-x86-64.so.2 --library-path {SQUID}/lib"

ACCESS = f"""
auth_param basic program {LOADER} {SQUID}/basic_ncsa_auth passwords
auth_param basic children 1
acl staff proxy_auth REQUIRED
http_access allow staff
"""

# All but the first two lines only keep it out of the machine's folders.
PLACES = f"""
logformat brief %rm %ru %>Hs
access_log stdio:access.log brief
hosts_file hosts
cache_log cache.log
pid_filename none
coredump_dir none
mime_table /dev/null
icon_directory {SQUID}
error_directory {SQUID}/templates
err_page_stylesheet /dev/null
unlinkd_program /bin/true
logfile_daemon /bin/true
pinger_enable off
visible_hostname proxy.test
"""

INTERCEPTION = f"""
http_port {INTERCEPTING_PORT} ssl-bump tls-cert=company.pem
sslcrtd_program {LOADER} {SQUID}/security_file_certgen
sslcrtd_children 1 startup=1
tls_outgoing_options cafile=world.pem
acl first_step at_step SslBump1
ssl_bump peek first_step
ssl_bump bump all
"""


# Squid logs a request when it has ended. So this waits until there is no client, and then for the
# line of one more request.
READ_LOG = r"""cd "$0"
while ss -Htn "( sport = $1 or sport = $2 )" | grep -q .; do sleep 0.1; done
{ printf 'GET http://%s:1/ HTTP/1.0\r\n\r\n' $3 >&0; cat >/dev/null; } <>/dev/tcp/127.0.0.1/$1
until grep -q $3 access.log; do sleep 0.1; done
cat access.log"""


def documented_rules():
    """What docs/network.md tells the proxy's operator to add."""
    return re.search(r"```squid\n(.*?)```", (ROOT / "docs/network.md").read_text(), re.S)[1]


def squid_files(names, first="", more=""):
    """For its working folder. `first` comes before Debian's rules."""
    debians = re.sub(r"(?m)^(#|coredump_dir ).*\n", "", (SQUID / "squid.conf").read_text())
    include = "include /etc/squid/conf.d/*.conf"
    assert include in debians
    return {
        "squid.conf": first + debians.replace(include, ACCESS) + PLACES + more,
        "passwords": f"{USER}:{PASSWORD_HASH}\n",
        "hosts": "".join(f"{addresses[0]} {name}\n" for name, addresses in names.items()),
    }


def squid_command():
    # Squid names its shared memory after the service.
    name = "test" + secrets.token_hex(4)
    return [*LOADER.split(), f"{SQUID}/squid-openssl", "-N", "-n", name, "-f", "squid.conf"]


class Squid:
    """In a Namespace, for as long as `stack` lasts."""

    def __init__(self, host, namespace, stack, files, port=PORT):
        self._namespace, self._port, self._taken = namespace, port, 0
        self._folder = host.make_dir()
        for name, text in files.items():
            host.write(self._folder / name, text)
        host.run("chown", "-R", "nobody", self._folder)
        # Squid will not run as root, and its programs may be in root's own folder.
        user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        user += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
        command = ["env", "-C", self._folder, *user, *squid_command()]
        namespace.await_listener(stack.enter_context(namespace.spawn(*command)), port)

    def take_requests(self):
        """Those since the last call, sorted."""
        marker = "marker-" + secrets.token_hex(4)
        command = ["bash", "-ec", READ_LOG, self._folder, self._port, INTERCEPTING_PORT, marker]
        lines = self._namespace.run(shlex.join(map(str, command))).splitlines()
        new, self._taken = lines[self._taken :], len(lines)
        return sorted(line for line in new if marker not in line)
