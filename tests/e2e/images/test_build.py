"""`hutch image build`."""

import pytest
from harness.api import DEFAULT

from .registry import FRONT, OPEN

# The shape of a template that other tests have made.
BUILDER = ["--cpus", DEFAULT["cpus"], "--memory", DEFAULT["memory"]]

DOCKERFILE = f"""
ARG BASE=busybox
FROM {FRONT}/x/$BASE
RUN head -c 16 /dev/urandom | md5sum >/random && echo first step
COPY --chown=70:71 . /app
ARG WORD
RUN echo "$WORD" >/app/word
ENV ANSWER=42
USER app
WORKDIR /app
"""


@pytest.fixture
def build(cli, images, tmp_path):
    def build(dockerfile, tag, *options, **more):
        (tmp_path / "context").mkdir(exist_ok=True)
        (tmp_path / "context/Dockerfile").write_bytes(dockerfile.encode())
        return cli("image", "build", tmp_path / "context", "--tag", tag, *BUILDER, *options, **more)

    return build


def test_a_build_streams_its_log_caches_its_steps_and_shares_its_base(
    service, build, images, stored_files, tmp_path
):
    context = tmp_path / "context"
    (context / "left/out").mkdir(parents=True)
    for name in ("kept", "left/out/file", "notes.tmp"):
        (context / name).write_text(name)
    (context / ".dockerignore").write_text("left/\r\n*.tmp\r\n.dockerignore\r\nDockerfile\r\n")
    windows = DOCKERFILE.replace("\n", "\r\n")

    first = build(windows, "App", "--build-arg", "WORD=$(one) 'two'")
    assert first.stdout == "app\n"
    assert "\nfirst step\n" in first.stderr
    assert "not known" not in first.stderr
    box = service.create(image="app")
    assert box.sh("id -un; ls -A; stat -c %u:%g kept; cat word; echo $ANSWER") == (
        "app\nkept\nword\n70:71\n$(one) 'two'\n42"
    )

    images.take_layer_requests()
    before = stored_files()
    second = build(windows, "app", "--build-arg", "WORD=other")
    assert "Using cache" in second.stderr
    assert "\nfirst step\n" not in second.stderr
    assert service.create(image="app").sh("cat word /random") == "other\n" + box.sh("cat /random")
    assert images.take_layer_requests() == []
    assert sum("/layers/" in file for file in stored_files() - before) == 2
    assert len(service.sandbox_ids()) == 2, "the builders are gone"


@pytest.mark.full
def test_a_step_is_under_the_network_policy_and_its_failure_is_named(service, cli, build):
    # This is how a guest reaches the host's loopback, and so the registry.
    dockerfile = f"FROM {OPEN}/busybox\nRUN wget -qO- http://192.0.0.1:5000/v2/\n"
    refused = build(dockerfile, "app", check=False)
    assert refused.returncode == 1
    assert "the build failed" in refused.stderr
    assert "RUN wget" in refused.stderr.splitlines()[-1]
    assert "app" not in cli("image", "list").stdout.split()
    assert service.sandbox_ids() == []
    assert "{}" in build(dockerfile, "app", "--allow", "127.0.0.1:5000").stderr


@pytest.mark.full
def test_stages_start_from_built_images_and_digests_and_copy_from_others(service, api, cli, build):
    cli("image", "pull", f"{OPEN}/testbed")
    [digest] = (
        each["digest"] for each in api.call("GET", "/v1/images")["images"] if each["digest"]
    )
    build(f"FROM {OPEN}/testbed@{digest}\nRUN echo base >/base\n", "base:1")
    dockerfile = f"""
        FROM base:1 AS first
        SHELL ["/bin/sh", "-ec"]
        RUN <<END
        tool >/made
END
        FROM base:1
        COPY --from=first /made /made
        COPY --from={OPEN}/zstd /zstd /copied
    """
    build(dockerfile, "last")
    assert service.create(image="last").sh("cat /base /made /copied") == "base\ntool\nhello"

    assert "manifest unknown" in build(f"FROM {OPEN}/busybox:no", "x", check=False).stderr
    assert "cannot start from default" in build("FROM default", "x", check=False).stderr
    assert "the build failed" in build("FORM busybox", "x", check=False).stderr
    assert "no layers" not in build("FROM scratch\nCOPY Dockerfile /", "x").stderr
