"""`hutch serve --emulated` behind a Squid on the real machine's loopback."""

from urllib.parse import quote

import pytest
from harness import BUILD
from network.squid import PASSWORD, PORT, USER, squid_command, squid_files
from test_emulator_confinement import run_alone

FETCH_THROUGH_SQUID = """
import http.server, os, threading, time

hutch, folder, *squid = sys.argv[1:]
os.environ |= {"HUTCH_HOME": f"{folder}/home", "HUTCH_URL": ""}
os.chdir(folder)
server = http.server.HTTPServer(("11.0.0.1", 80), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
# Squid will not run as root.
proxy = subprocess.Popen(["unshare", "--map-user=1000", "--map-group=1000", *squid])
reader, writer = os.pipe()
serve = [hutch, "serve", "--emulated", "--config", "flags", "--ready-fd", str(writer)]
service = subprocess.Popen(serve, pass_fds=[writer])
try:
    os.close(writer)
    assert os.read(reader, 1)
    while not subprocess.check_output("ss -Hltn sport = 3128", shell=True):
        assert proxy.poll() is None
        time.sleep(0.1)
    sh(f"{hutch} run --image minimal --cpus 1 --memory 256M -- wget -qO- http://site.test/page")
finally:
    service.kill()
    proxy.kill()
"""


@pytest.mark.full
def test_a_sandbox_reaches_a_name_that_only_the_proxy_knows(tmp_path):
    proxy = f"http://{USER}:{quote(PASSWORD)}@localhost:{PORT}"
    files = {"flags": f"proxy = {proxy}\nproxy-dns", "page": "by way of Squid"}
    for name, text in (files | squid_files({"site.test": ["11.0.0.1"]})).items():
        (tmp_path / name).write_text(text)
    page = run_alone(FETCH_THROUGH_SQUID, BUILD / "hutch", tmp_path, *squid_command())
    assert page == "by way of Squid"
