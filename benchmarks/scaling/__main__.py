"""Measure how pyhdreg scales, and write the figures into docs/scaling.md."""

import argparse
from pathlib import Path
from time import perf_counter

from benchmarks import machine
from benchmarks.calls import ROOT
from benchmarks.scaling.parts import PARTS

TINY = 500


def fill(page: Path, name: str, text: str) -> None:
    """Replace what stands between the two comments that name a part."""
    start, end = f"<!-- {name} -->\n", f"<!-- end of {name} -->"
    before, rest = page.read_text(encoding="utf-8").split(start)
    page.write_text(f"{before}{start}\n{text}\n\n{end}{rest.split(end)[1]}", encoding="utf-8")


def main(arguments: list[str] | None = None) -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--tiny", action="store_true", help="use small sizes, and only print")
    parser.add_argument("--page", type=Path, help="the page to fill, even with --tiny")
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    page = options.page or (None if options.tiny else ROOT / "docs" / "scaling.md")
    for name in options.parts or PARTS:
        start = perf_counter()
        text = PARTS[name](TINY if options.tiny else 1)
        print(f"{name} ({perf_counter() - start:.0f} s)\n{text}\n", flush=True)
        if page:
            fill(page, name, text)
    if page:
        facts = machine.describe().items()
        fill(page, "machine", "\n".join(f"- **{key}:** {value}" for key, value in facts))


if __name__ == "__main__":
    main()
