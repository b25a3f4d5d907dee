"""The Python SDK of a year before, which has other routes and other headers."""

import subprocess
import sys

import pytest
from e2b import Template

OLD = "e2b==2.9.0"
PROGRAM = """
import e2b
made = e2b.Sandbox.beta_create(auto_pause=True, metadata={"age": "old"}, request_timeout=600)
made.files.write("note", "text")
made.beta_pause()
box = e2b.Sandbox.connect(made.sandbox_id)
watch = box.files.watch_dir(".")
print(box.commands.run("cat note; touch new").stdout, watch.get_new_events()[0].name)
[found] = e2b.Sandbox.list(e2b.SandboxQuery(metadata={"age": "old"})).next_items()
print(found.sandbox_id == box.get_info().sandbox_id, box.files.list(".")[-1].name)
recipe = e2b.Template().from_base_image().run_cmd("touch built")
e2b.Template.build(recipe, alias="old", cpu_count=1)
print(e2b.Sandbox.create("old").files.exists("built"), box.kill(), box.is_running())
"""


@pytest.mark.full
def test_a_program_for_it_runs_unchanged(service, variables, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    subprocess.run([tmp_path / "bin/pip", "install", "--quiet", OLD], check=True)
    said = subprocess.check_output(
        [tmp_path / "bin/python", "-c", PROGRAM], env=variables, text=True
    )
    assert said.splitlines() == ["text new", "True note", "True True False"]
    assert Template.delete("old")
    service.cli("image", "prune")
