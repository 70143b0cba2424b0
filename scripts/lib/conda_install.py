"""Installs one package of conda-forge into a directory, with py-rattler.

usage: conda_install.py DIRECTORY PACKAGE
"""

import asyncio
import os
import sys

import rattler  # type: ignore[import-not-found]


async def install(directory: str, package: str) -> None:
    records = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, directory, show_progress=False)


asyncio.run(install(*sys.argv[1:]))
os._exit(0)  # rattler's threads can crash while Python shuts down
