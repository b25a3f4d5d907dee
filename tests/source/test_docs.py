"""The links in the Markdown files resolve, and the source paths that they name exist."""

import posixpath
import re
import subprocess
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
MARKDOWN = MarkdownIt("commonmark").enable("table")

# Paths in HUTCH_HOME or build/assets/ that begin with the name of a source folder.
NOT_SOURCE = re.compile(r"network/(key|authority)|images/.*\.erofs")
# A word in capitals, as in tests/unit/FOLDER/, stands for any name.
PLACEHOLDER = re.compile(r"\b[A-Z]{2,}\b(?!\.md)")


class Tree:
    """A repository's files and folders, as paths from its root."""

    def __init__(self, root, files):
        self.root = root
        self.pages = sorted(file for file in files if file.endswith(".md"))
        self.paths = {*files, *(str(folder) for file in files for folder in Path(file).parents)}

    def parse(self, page):
        return MARKDOWN.parse((self.root / page).read_text())

    def spans(self, page):
        """The inline tokens of a page: text, links and code. Blocks of code have none."""
        return [span for block in self.parse(page) for span in block.children or []]

    def anchors(self, page):
        """The anchors that GitHub gives to a page's headings."""
        blocks = self.parse(page)
        slugs = Counter(
            re.sub(r"[^\w -]", "", "".join(span.content for span in blocks[index + 1].children))
            .lower()
            .replace(" ", "-")
            for index, block in enumerate(blocks)
            if block.type == "heading_open"
        )
        return {*slugs, *(f"{slug}-{n}" for slug, count in slugs.items() for n in range(1, count))}

    def resolves(self, page, link):
        url = urlsplit(link)
        if url.scheme or url.netloc:
            return True
        target = posixpath.join(posixpath.dirname(page), unquote(url.path)) if url.path else page
        target = posixpath.normpath(target)
        if url.fragment and target in self.pages:
            return unquote(url.fragment) in self.anchors(target)
        return target in self.paths

    def broken_links(self, page):
        links = [span.attrGet("href") or span.attrGet("src") for span in self.spans(page)]
        return [link for link in links if link and not self.resolves(page, link)]

    def is_missing(self, code):
        """Whether a span of code names a source path, and there is no such path."""
        if not re.fullmatch(r"[\w.@*-]+(/[\w.@*-]+)*/?", code) or NOT_SOURCE.fullmatch(code):
            return False
        pattern = PLACEHOLDER.sub("*", code.removeprefix("./")).rstrip("/")
        if "/" not in code or pattern.split("/")[0] not in self.paths:
            if not re.search(r"[\w*]\.(cc|h)$", code):
                return False
            # A page may name a C++ file by the end of its path.
            pattern = f"*/{pattern}"
        return not any(fnmatchcase(path, pattern) for path in self.paths)

    def missing_paths(self, page):
        spans = [span.content for span in self.spans(page) if span.type == "code_inline"]
        return [code for code in spans if self.is_missing(code)]


def repository():
    """Leaves out ignored files: a link into build/ would be broken in a fresh clone."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    files = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return Tree(ROOT, [file for file in files if (ROOT / file).is_file()])


REPOSITORY = repository()


@pytest.mark.parametrize("page", REPOSITORY.pages)
def test_links_resolve(page):
    assert REPOSITORY.broken_links(page) == []


@pytest.mark.parametrize("page", REPOSITORY.pages)
def test_source_paths_exist(page):
    assert REPOSITORY.missing_paths(page) == []


def test_the_pages_are_found():
    assert {"README.md", "docs/frameworks/mastra.md"} <= set(REPOSITORY.pages)


def sample(folder, text):
    """A small repository whose docs/page.md holds `text`."""
    (folder / "docs").mkdir()
    (folder / "docs/page.md").write_text(text)
    (folder / "README.md").write_text("# The `hutch` agent's way\n# Again\n# Again\n```\n# No\n```")
    return Tree(folder, ["README.md", "docs/page.md", "vmm/kvm/vcpu.cc"])


def test_broken_links_are_reported(tmp_path):
    good = [
        "../README.md#the-hutch-agents-way",
        "../README.md#again-1",
        "../vmm/",
        "#here",
        "a://b",
    ]
    bad = ["README.md", "../README.md#again-2", "../README.md#no", "#gone", "../../outside"]
    rows = "".join(f"| [text]({link}) |\n" for link in good + bad)
    tree = sample(tmp_path, f"# Here\n\n| Link |\n| --- |\n{rows}\n![picture](gone.png)")
    assert tree.broken_links("docs/page.md") == [*bad, "gone.png"]


def test_missing_source_paths_are_reported(tmp_path):
    good = ["vmm/kvm/", "vmm/FOLDER/", "vmm/kvm/*.cc", "kvm/vcpu.cc", "build/hutch", "/etc/a.h"]
    bad = ["vmm/vcpu.cc", "vmm/boot/", "./vmm/run", "cpu.cc", "docs/GONE.md", "moved/vcpu.cc"]
    tree = sample(tmp_path, " ".join(f"`{path}`" for path in good + bad))
    assert tree.missing_paths("docs/page.md") == bad
