"""hutch::Sandbox with no service. The cases are in tests/library/."""

from harness import BUILD


def test_the_library_runs_sandboxes(service, host):
    # The service's home has the template already, and sharing a home is part of the promise.
    program = BUILD / "tests/library/library_test"
    result = host.run("env", f"HUTCH_HOME={service.home}", program)
    assert "All tests passed" in result.stdout
