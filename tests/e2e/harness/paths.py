from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
# What tools/assets/test-images.sh has made, where it is in the cache.
TEST_IMAGES = (BUILD / "oci/.test-images").resolve()
# Likewise for tools/assets/squid.sh.
SQUID = (BUILD / "proxies/.squid").resolve() / "squid"
