import subprocess

from harness import BUILD, ROOT


def run_node(service, program, *arguments):
    """The output of a program that may import the TypeScript SDK."""
    node = [BUILD / "node/bin/node", "--conditions=hutch-source", "--input-type=module"]
    return subprocess.check_output(
        [*node, "-e", program, *arguments],
        cwd=ROOT / "sdk/typescript",
        env={"HUTCH_URL": service.url},
    )
