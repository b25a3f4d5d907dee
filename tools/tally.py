"""Usage: tally.py REPORTS

Totals a test run as "N passed, N failed", and fails unless all passed. For each suite, the folder
has NAME.status, its exit status, and perhaps its results: JUnit's NAME.xml, or Meson's NAME.json.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def count_junit(report: Path) -> Counter[str]:
    counts = Counter[str]()
    for case in ElementTree.parse(report).iter("testcase"):
        notes = {child.tag for child in case}
        if notes & {"failure", "error"}:
            counts["failed"] += 1
        else:
            counts["skipped" if "skipped" in notes else "passed"] += 1
    return counts


def count_meson(report: Path) -> Counter[str]:
    """Meson knows only programs. A Catch2 program's own summary has its test cases."""
    counts = Counter[str]()
    for program in map(json.loads, report.read_text().splitlines()):
        output = program.get("stdout", "")
        if program["result"] == "OK":
            summary = re.search(r"All tests passed \(.* in (\d+) test case", output)
            counts["passed"] += int(summary[1]) if summary else 1
        elif summary := re.search(r"test cases:.*?(\d+) passed.*?(\d+) failed", output):
            counts.update(passed=int(summary[1]), failed=int(summary[2]))
        else:
            counts["failed"] += 1
    return counts


def count_suite(status: Path) -> Counter[str]:
    counts = Counter[str]()
    for suffix, count in ((".xml", count_junit), (".json", count_meson)):
        if status.with_suffix(suffix).exists():
            counts += count(status.with_suffix(suffix))
    # A suite that broke off, or a linter, has no failed test to show for it.
    if int(status.read_text()) != 0:
        counts["failed"] = max(counts["failed"], 1)
    return counts


def main() -> int:
    total = Counter[str]()
    for status in sorted(Path(sys.argv[1]).glob("*.status")):
        counts = count_suite(status)
        if counts["failed"]:
            print(f"The suite '{status.stem}' failed.")
        total += counts
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"{total['passed']} passed, {total['failed']} failed{skipped}")
    return 1 if total["failed"] or not total["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
