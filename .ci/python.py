"""Install one version of Python from conda-forge: ``python.py PREFIX VERSION``."""

import asyncio
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def main(prefix: str, version: str) -> None:
    specs = [f"python={version}", "pip"]
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=Path(prefix).resolve(), show_progress=False)


asyncio.run(main(*sys.argv[1:]))
