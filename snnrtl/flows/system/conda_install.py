"""Installs one conda-forge package: `python -m ... SPEC PREFIX`.

It is a program of its own so that it can be interrupted, and its threads end with it.
"""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def _install(package: str, prefix: str) -> None:
    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(_install(*sys.argv[1:]))
    except Exception as error:
        print(error, flush=True)
        os._exit(1)
    os._exit(0)  # the library's threads can crash an orderly shutdown
