"""Prepares the programs, runs the sections in order, and prints the table."""

from __future__ import annotations

import argparse
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

from .check_frameworks import FrameworkCheck
from .check_routes import RouteCheck
from .check_stubs import StubCheck
from .check_verdicts import VerdictCheck
from .machine import Machine, describe_system, driver_kept_started, find_machine
from .options import SECTIONS, read_options
from .process import CannotRun, Runner
from .programs import Builder, Programs
from .shim import find_kimgshim
from .table import Result, Row, count_results, markdown
from .toolkit import find_toolkit, require_driver_for

AS_EXPECTED, MISMATCH, COULD_NOT_RUN = 0, 1, 2


def print_message(text: str) -> None:
    print(f"hardware-check: {text}", file=sys.stderr)


def build_for_later(runner: Runner, options: argparse.Namespace) -> None:
    if options.build.exists() and any(options.build.iterdir()):
        raise CannotRun(f"{options.build} is not empty")
    toolkit = find_toolkit(runner, options.nvcc)
    machine = find_machine(runner) if options.gpu is None else None
    builder = Builder(runner, toolkit, machine.sm if machine else options.gpu, options.build)
    builder.build_routes(machine.libcuda if machine else None)
    builder.build_stubs()
    builder.build_images()
    builder.programs.save()
    print_message(f"built for sm_{builder.programs.sm} with nvcc {toolkit.version}; run them with --programs")


def prepare_programs(runner: Runner, options: argparse.Namespace, machine: Machine, sections: list[str]) -> Programs:
    if options.programs:
        programs = Programs.read(options.programs)
        if programs.sm != machine.sm:
            raise CannotRun(f"the programs were built for sm_{programs.sm}; build them with --gpu sm_{machine.sm}")
        require_driver_for(programs.toolkit, machine)
        return programs
    toolkit = find_toolkit(runner, options.nvcc)
    # This comes first, because a newer driver cannot help an nvcc that does not know the GPU.
    builder = Builder(runner, toolkit, machine.sm, runner.scratch / "programs")
    require_driver_for(toolkit.version, machine)
    print_message(f"building with nvcc {toolkit.version}")
    if "routes" in sections:
        builder.build_routes(machine.libcuda)
    if "stubs" in sections:
        builder.build_stubs()
    if "verdicts" in sections:
        builder.build_images()
    return builder.programs


def run_sections(planned: dict[str, Iterator[Row]]) -> tuple[dict[str, list[Row]], bool]:
    """Returns the rows, and whether every section finished. A section that stops keeps its earlier rows."""
    results: dict[str, list[Row]] = {section: [] for section in planned}
    finished = True
    for section, rows in planned.items():
        print_message(f"checking {section}")
        try:
            for row in rows:
                results[section].append(row)
        except CannotRun as error:
            print_message(str(error))
            results[section].append(Row("all remaining checks", Result.SKIPPED, f"could not run: {error}"))
            finished = False
    return results, finished


def check(runner: Runner, options: argparse.Namespace) -> int:
    started = time.monotonic()
    sections, selected = ([options.only[0]], options.only[1]) if options.only else (list(SECTIONS), "")
    kimgshim = find_kimgshim(runner, options.kimgshim)
    machine = find_machine(runner)
    facts = {
        "GPU": f"{machine.gpu_name} (sm_{machine.sm}){', simulated' if machine.simulated else ''}",
        "Driver": machine.driver,
        "System": describe_system(),
        "Tested": kimgshim.version,
    }
    # Each of these is a generator, which runs nothing until run_sections reads it.
    planned = {"frameworks": FrameworkCheck(runner, kimgshim, options.python or [Path(sys.executable)]).rows(selected)}
    if sections != ["frameworks"]:
        programs = prepare_programs(runner, options, machine, sections)
        facts["nvcc"] = f"{programs.toolkit}; sm_{programs.fitting} must run, and sm_{programs.lacking} must fail"
        planned["routes"] = RouteCheck(runner, kimgshim, machine, programs).rows(selected)
        planned["stubs"] = StubCheck(runner, kimgshim, machine, programs).rows(selected)
        planned["verdicts"] = VerdictCheck(runner, kimgshim, machine, programs).rows(selected)
    with driver_kept_started():
        results, finished = run_sections({section: planned[section] for section in sections})

    rows = [row for section in results.values() for row in section]
    if not rows:
        raise CannotRun(f"no check in {sections[0]} has '{selected}' in its name")
    facts["Result"] = f"{count_results(rows)}, in {time.monotonic() - started:.0f} s"
    print(markdown(facts, machine.simulated, results))
    if any(row.result is Result.MISMATCH for row in rows):
        return MISMATCH
    # Frameworks are optional, unless they are all that was asked for.
    required = [section for section in sections if section != "frameworks" or options.only]
    for section in required if finished else []:
        if all(row.result is Result.SKIPPED for row in results[section]):
            raise CannotRun(f"every check in {section} was skipped; the table says why")
    return AS_EXPECTED if finished else COULD_NOT_RUN


def main() -> int:
    options = read_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a driver can crash on an image that is too new for it
    try:
        with tempfile.TemporaryDirectory(prefix="hardware-check-") as scratch:
            runner = Runner(Path(scratch).resolve(), options.time_limit)
            if not options.build:
                return check(runner, options)
            build_for_later(runner, options)
            return AS_EXPECTED
    except (CannotRun, OSError) as error:
        print_message(str(error))
    except KeyboardInterrupt:
        print_message("interrupted")
    except Exception:  # Python's own status for an exception is 1, which here means a mismatch
        traceback.print_exc()
    return COULD_NOT_RUN
