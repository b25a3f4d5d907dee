import contextlib
import subprocess
import tempfile
from pathlib import Path

from .paths import BUILD, TEST_IMAGES


@contextlib.contextmanager
def prebuilt_image(service, name):
    """An image that the tests' set-up has built from Hutch's recipe, converted on this machine."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        file, archive = Path(folder) / f"{name}.erofs", TEST_IMAGES / f"archives/{name}.tar"
        subprocess.run([BUILD / "hutch", "image", "import", archive, "--output", file], check=True)
        images = service.home / "images"
        service.host.run(f"mkdir -p {images}; ln -sf {file} {images}")
        yield
        service.cli("image", "delete", name)
