"""A cluster on the host's loopback: real Nomad and SeaweedFS, and nodes that share no folder."""

import contextlib
import json
import os
import signal
import subprocess

import httpx
from harness import BUILD, ROOT, Service, eventually

PROGRAMS = BUILD / "cluster"
NOMAD_PORT = 4646
STORE_PORT = 8333
CREDENTIALS = {"accessKey": "test-id", "secretKey": "test-secret"}
LEASE_SECONDS = 20
# Nomad and SeaweedFS are Go programs. On an emulated host, Go's spinning threads, its collector
# and its vector code cost more than the work that the tests ask for.
FRUGAL_GO = ["env", "GOMAXPROCS=1", "GOGC=400", "GODEBUG=cpu.all=off"]


def answers(client, method, path):
    with contextlib.suppress(httpx.TransportError):
        return client.request(method, path).is_success


class Store:
    def __init__(self, host, log):
        self._host, self._log = host, log
        self._folder = host.make_dir()
        identity = {"name": "hutch", "credentials": [CREDENTIALS], "actions": ["Admin"]}
        host.write(self._folder / "s3.json", json.dumps({"identities": [identity]}))
        # The filer shows the objects as files, and asks for no signature.
        self.files = httpx.Client(base_url=f"http://127.0.0.1:{host.reach_port(8888)}", timeout=60)

    def start(self):
        flags = [f"-dir={self._folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
        flags += [f"-s3.config={self._folder}/s3.json", "-s3.port.iceberg=0"]
        flags += ["-master.telemetry=false", "-master.volumeSizeLimitMB=500", "-volume.max=30"]
        # By default it makes seven volumes at a time.
        weed = [*FRUGAL_GO, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1", PROGRAMS / "weed"]
        self.process = self._host.spawn(*weed, "server", *flags, stderr=self._log)

    def wait_until_ready(self):
        eventually(lambda: answers(self.files, "POST", "/buckets/hutch/"), interval=1)
        eventually(self._takes_writes, interval=1)

    def _takes_writes(self):
        written = self.files.put("/buckets/hutch/ready", content=b"x" * 100_000).is_success
        return written and self._host.run(f"ss -ltn | grep :{STORE_PORT}", check=False).stdout

    @contextlib.contextmanager
    def unreachable(self):
        rule = ["to", "127.0.0.1", "ipproto", "tcp", "dport", STORE_PORT, "unreachable"]
        # The rule must come before that of the local table.
        self._host.run("ip rule add pref 2 table local && ip rule delete pref 0")
        self._host.run("ip", "rule", "add", "pref", 1, *rule)
        self._host.run(f"ss --kill --tcp sport = :{STORE_PORT}", check=False)
        try:
            yield
        finally:
            self._host.run(
                "ip rule add pref 0 table local && ip rule delete pref 1 && ip rule delete pref 2"
            )

    def names(self, folder):
        as_json = {"Accept": "application/json"}
        listing = self.files.get(f"/buckets/hutch/test/{folder}/", headers=as_json)
        entries = [] if listing.status_code == 404 else listing.json()["Entries"] or []
        return [entry["FullPath"].rpartition("/")[2] for entry in entries]

    def record(self, sandbox):
        return self.files.get(f"/buckets/hutch/test/sandboxes/{sandbox.id}").json()


class Agent:
    """A Nomad agent. It is PID 1 of a namespace, so killing it kills its tasks too."""

    def __init__(self, host, log, number, settings, files=()):
        self._host, self._log = host, log
        self.name = f"node{number}"
        self.folder = host.make_dir()
        port = NOMAD_PORT + 10 * number
        addresses = dict.fromkeys(["http", "rpc", "serf"], "127.0.0.1")
        common = {
            "name": self.name,
            "data_dir": str(self.folder / "nomad"),
            "bind_addr": "127.0.0.1",
            "advertise": addresses,
            "ports": {"http": port, "rpc": port + 1, "serf": port + 2},
            "disable_update_check": True,
            "consul": {
                "auto_advertise": False,
                "server_auto_join": False,
                "client_auto_join": False,
            },
            "log_level": "warn",
        }
        host.write(self.folder / "agent.json", json.dumps(common | settings(self)))
        self._flags = [f"-config={file}" for file in [*files, self.folder / "agent.json"]]

    def start(self):
        # Nomad assumes that the whole cgroup tree is its own, so each agent gets a subtree.
        cgroup = f"/sys/fs/cgroup/{self.folder.name}"
        enter = f'mkdir -p {cgroup}/agent && echo $$ >{cgroup}/cgroup.procs && exec "$@"'
        mount = (
            "umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && cd /sys/fs/cgroup &&"
            " for pid in $(cat cgroup.procs); do echo $pid >agent/cgroup.procs; done;"
            ' "$@" >&2; exit'
        )
        alone = ["unshare", "--cgroup", "--pid", "--fork", "--kill-child", "--mount-proc"]
        self.process = self._host.spawn(
            *["sh", "-c", enter, "sh", *alone, "sh", "-c", mount, "sh"],
            *[*FRUGAL_GO, PROGRAMS / "nomad", "agent", *self._flags],
            stderr=self._log,
        )

    def kill(self):
        self.process.kill()


def client_settings(agent, meta=None):
    first_port = 20000 + 1000 * int(agent.name[-1])
    # Nomad's cloud fingerprinters would try to reach each cloud's metadata service.
    options = {
        "fingerprint.denylist": "env_aws,env_gce,env_azure,env_digitalocean,consul,vault",
        "fingerprint.allowlist": "arch,cgroup,cpu,host,memory,network,nomad,signal,storage",
        "driver.allowlist": "raw_exec",
    }
    client = {
        "servers": [f"127.0.0.1:{NOMAD_PORT + 1}"],
        "network_interface": "lo",
        "cpu_total_compute": 2000,
        "memory_total_mb": 4000,
        "min_dynamic_port": first_port,
        "max_dynamic_port": first_port + 999,
    }
    return {"client": client | {"meta": meta or {}, "options": options}}


class Site:
    """The store, a Nomad server, its nodes and the service. `stack` ends them.

    Hutch reaches the store and Nomad at the two ports, which may be those of proxies.
    """

    def __init__(self, host, logs, stack, node_count, store_port=STORE_PORT, nomad_port=NOMAD_PORT):
        subprocess.run([ROOT / "tools/cluster-programs"], check=True)
        self.host = host
        self.logs = logs
        self._store_port, self._nomad_port = store_port, nomad_port
        self.store = Store(host, stack.enter_context((logs / "store.log").open("w")))
        self.store.start()
        stack.callback(self.store.process.kill)
        self.nomad = httpx.Client(
            base_url=f"http://127.0.0.1:{host.reach_port(NOMAD_PORT)}/v1", timeout=60
        )
        self.cluster_file = self.write_cluster_file(os.urandom(32))
        self.cpu_class = host.run("hutch", "cpu-class", "--cluster", self.cluster_file).stdout
        log = stack.enter_context((logs / "nomad.log").open("w"))
        settings = {"enabled": True, "bootstrap_expect": 1, "heartbeat_grace": "30s"}
        server = Agent(host, log, 0, lambda _: {"server": settings})
        server.start()
        stack.callback(server.kill)
        # A node that registers before the server has a signing key waits up to 30 s to try again.
        eventually(self._server_has_key, interval=0.5)
        shipped = [ROOT / "deploy/nomad/client.hcl"]
        self.nodes = {}
        for number in range(1, node_count + 1):
            node = Agent(host, log, number, self._client_settings, shipped)
            node.start()
            stack.callback(node.kill)
            self.nodes[node.name] = node

        self.store.wait_until_ready()
        self.service = self.make_service(self.cluster_file)
        self.service.start()
        stack.callback(self.service.stop, signal.SIGKILL)
        self.make_nodes_ready()

    def write_cluster_file(self, key, prefix="test", **changes):
        folder = self.host.make_dir()
        settings = {
            "store": f"http://127.0.0.1:{self._store_port}/hutch/{prefix}",
            "accessKeyId": CREDENTIALS["accessKey"],
            "secretAccessKey": CREDENTIALS["secretKey"],
            "keyFile": "cluster.key",
            "cpuBaseline": "x86-64-v3",
            "tenureSeconds": LEASE_SECONDS,
        }
        self.host.write(folder / "cluster.key", key)
        self.host.write(folder / "cluster.json", json.dumps(settings | changes))
        return folder / "cluster.json"

    def make_service(self, cluster_file):
        flags = ["--launcher", "nomad", "--cluster", cluster_file]
        prefix = ["env", f"NOMAD_ADDR=http://127.0.0.1:{self._nomad_port}"]
        return Service(self.host, self.host.make_dir(), self.logs / "service.log", flags, prefix)

    def _client_settings(self, agent):
        meta = {
            "hutch_command": str(BUILD / "hutch"),
            "hutch_cluster": str(self.cluster_file),
            "hutch_home": str(agent.folder / "hutch"),
            "hutch_cpu_class": self.cpu_class.strip(),
        }
        return client_settings(agent, meta)

    def _server_has_key(self):
        with contextlib.suppress(httpx.HTTPError, json.JSONDecodeError):
            return self.nomad.get("/operator/keyring/keys").json()

    def _node_ids(self):
        with contextlib.suppress(httpx.HTTPError, json.JSONDecodeError):
            nodes = self.nomad.get("/nodes").json()
            return {node["Name"]: node["ID"] for node in nodes if node["Status"] == "ready"}
        return {}

    def make_nodes_ready(self):
        for node in self.nodes.values():
            if not node.process.running():
                node.start()
        eventually(lambda: len(self._node_ids()) == len(self.nodes), interval=1)
        for id in self._node_ids().values():
            self.nomad.post(f"/node/{id}/drain", json={"MarkEligible": True}).raise_for_status()

    def drain(self, name):
        drain = {"DrainSpec": {"Deadline": 3600 * 10**9}}
        self.nomad.post(f"/node/{self._node_ids()[name]}/drain", json=drain).raise_for_status()

    def live_jobs(self):
        return [job["ID"] for job in self.nomad.get("/jobs").json() if job["Status"] != "dead"]

    def monitor_states(self):
        states = self.host.run("ps -C hutch-vmm -o state=", check=False).stdout.split()
        return [state for state in states if state != "Z"]

    def tasks_have_exited(self):
        """Later than the end of their jobs: a task cleans up after Nomad has stopped its job."""
        allocations = self.nomad.get("/allocations").json()
        return all(allocation["ClientStatus"] == "complete" for allocation in allocations)

    def job_logs(self):
        folders = [node.folder / "nomad/alloc" for node in self.nodes.values()]
        find = ["find", *folders, "-name", "vm.stderr.0", "-exec", "cat", "{}", "+"]
        return self.host.run(*find, check=False).stdout
