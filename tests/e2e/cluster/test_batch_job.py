"""deploy/nomad/batch.nomad.hcl on real Nomad, whose node fetches a bundle."""

import contextlib
import json
import subprocess

import httpx
import pytest
from harness import ROOT, eventually

from .site import NOMAD_PORT, Agent, answers, client_settings

pytestmark = [pytest.mark.full, pytest.mark.timeout(1800)]

FILE_PORT = 8471


def test_nomad_runs_a_script_in_a_bundle_and_gets_its_output_and_status(host, bundle, tmp_path):
    subprocess.run([ROOT / "tools/cluster-programs"], check=True)
    nomad = httpx.Client(base_url=f"http://127.0.0.1:{host.reach_port(NOMAD_PORT)}/v1", timeout=60)
    server = {"server": {"enabled": True, "bootstrap_expect": 1}}
    with contextlib.ExitStack() as stack:
        files = ["-m", "http.server", "-b", "127.0.0.1", "-d", bundle.parent, FILE_PORT]
        stack.enter_context(host.spawn("/usr/bin/python3", *files))
        log = stack.enter_context((tmp_path / "nomad.log").open("w"))
        shipped = [ROOT / "deploy/nomad/client.hcl"]
        agent = Agent(host, log, 0, lambda agent: server | client_settings(agent), shipped)
        agent.start()
        stack.callback(agent.kill)
        eventually(lambda: answers(nomad, "GET", "/nodes"), interval=1)

        variables = {
            "bundle": f"http://127.0.0.1:{FILE_PORT}/{bundle.name}",
            "script": "n=6\necho $((${n} * 7)) '{{ text }}'\nexit 9\n",
            "cpus": 1,
            "memory_mib": 256,
            "home": str(agent.folder / "hutch"),
        }
        # A file of variables is HCL too.
        text = "".join(f"{name} = {json.dumps(value)}\n" for name, value in variables.items())
        source = (ROOT / "deploy/nomad/batch.nomad.hcl").read_text()
        parsed = nomad.post(
            "/jobs/parse", json={"JobHCL": source, "Variables": text.replace("${", "$${")}
        )
        assert parsed.is_success, parsed.text
        nomad.post("/jobs", json={"Job": parsed.json()}).raise_for_status()

        def ended():
            allocations = nomad.get("/allocations", params={"task_states": True}).json()
            return [one for one in allocations if one["ClientStatus"] in ("complete", "failed")]

        [allocation] = eventually(ended, timeout=1200, interval=2)
        folder = agent.folder / "nomad/alloc" / allocation["ID"] / "alloc"
        events = allocation["TaskStates"]["job"]["Events"]
        errors = host.run("cat", folder / "logs/job.stderr.0", check=False).stdout
        statuses = [event["ExitCode"] for event in events if event["Type"] == "Terminated"]
        assert statuses == [9], (errors, [event["DisplayMessage"] for event in events])
        assert host.read(folder / "logs/job.stdout.0") == b"42 {{ text }}\n"
        assert json.loads(host.read(folder / "usage.json"))["exitCode"] == 9
