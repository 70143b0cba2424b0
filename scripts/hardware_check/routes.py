"""The routes from a program to a kernel, and the message that each must give. docs/runtimes.md has the same table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from .machine import Version

ERROR, WARNING = ("error",), ("warning",)
DRIVER_HAS_LOG = Version(12, 9)  # driver 575
KERNEL, VARIABLE = "wanted", "table"


@dataclass(frozen=True)
class Expected:
    severities: tuple[str, ...]  # those allowed for the last message; with none, there must be no message
    name: str = ""  # the kernel or variable that the message must show
    as_candidate: bool = False  # whether that name may be one of the candidates for an unknown kernel
    error_text: bool = False  # whether CUDA's error text must gain the short form


@dataclass(frozen=True)
class Route:
    name: str
    command: list[str]  # words with a slash are built files; {} stands for "fitting" or "lacking"
    library: str  # the file that the message must name
    expected: Expected
    env: dict[str, str] = field(default_factory=dict)
    unavailable: str | None = None  # why this toolkit cannot take the route


def unless_since(toolkit: Version, major: int, minor: int) -> str | None:
    return None if toolkit >= Version(major, minor) else f"needs nvcc {major}.{minor} or later"


def expected_of_shared(name: str) -> Expected:
    """The program asks for the error's text, which makes even a query an error."""
    return Expected(ERROR, name, error_text=True)


def expected_of_static(kind: str, name: str, runtime: Version, driver: Version) -> Expected:
    if runtime.major == 11:
        if driver >= DRIVER_HAS_LOG:
            return Expected(WARNING, name if kind in ("chevrons", "plugin") else "")
        # Without the log, the shim names suspects at a failing exit. The plug-in's host exits with 0.
        return Expected(() if kind == "plugin" else WARNING)
    if kind == "symbol" and runtime.major == 12:
        return Expected(ERROR)
    if kind != "eager" or Version(12, 8) <= runtime <= Version(13, 0):
        return Expected(ERROR, name)
    # The other releases of CUDA 13 have not been measured.
    return Expected(WARNING if runtime.major == 12 or runtime == Version(13, 2) else ERROR + WARNING)


def runtime_routes(linkage: str, runtime: Version, driver: Version) -> Iterator[Route]:
    def expected(kind: str, name: str) -> Expected:
        if linkage == "shared":
            return expected_of_shared(name)
        return expected_of_static(kind, name, runtime, driver)

    for title, program, argument, kind, unavailable in [
        ("<<<>>>", "routes", "chevrons", "chevrons", None),
        ("<<<>>> under stream capture", "routes", "capture", "chevrons", None),
        ("<<<>>> after eager loading", "routes", "chevrons", "eager", None),
        ("<<<>>> with -rdc", "separate", "chevrons", "separate", None),
        ("cudaLaunchKernel", "routes", "launch", "launch", None),
        ("cudaLaunchKernelExC", "routes", "extended", "launch", unless_since(runtime, 11, 8)),
        ("cudaLaunchCooperativeKernel", "routes", "cooperative", "launch", None),
        ("cudaGraphAddKernelNode", "routes", "graph-node", "launch", None),
        ("cudaMemcpyToSymbol", "routes", "symbol", "symbol", None),
        ("cudaFuncGetAttributes", "routes", "attributes", "query", None),
    ]:
        yield Route(
            f"{linkage} runtime: {title}",
            [f"{{}}/{program}-{linkage}", argument],
            f"{program}-{linkage}",
            expected(kind, VARIABLE if kind == "symbol" else KERNEL),
            {"PRINT_TEXT": "1", **({"CUDA_MODULE_LOADING": "EAGER"} if kind == "eager" else {})},
            unavailable,
        )
    plugin = f"libplugin-{linkage}.so"
    command = ["./host", "local", f"{{}}/{plugin}", "launch", "0"]
    yield Route(f"{linkage} runtime: in a library from dlopen", command, plugin, expected("plugin", "from_library"))


def driver_routes(toolkit: Version) -> Iterator[Route]:
    for title, how, loader, unavailable in [
        ("linked", "link", "cuModuleLoad", None),
        ("linked", "link", "cuModuleLoadData", None),
        ("linked", "link", "cuLibraryLoadData", unless_since(toolkit, 12, 0)),
        ("dlsym", "dlsym", "cuModuleLoadDataEx", None),
        ("dlsym", "dlsym", "cuLibraryLoadFromFile", unless_since(toolkit, 12, 0)),
        ("cuGetProcAddress", "proc-v1", "cuModuleLoadFatBinary", unless_since(toolkit, 11, 3)),
        ("cuGetProcAddress_v2", "proc", "cuModuleLoadData", unless_since(toolkit, 12, 0)),
        ("cuGetProcAddress_v2", "proc", "cuLibraryLoadData", unless_since(toolkit, 12, 0)),
    ]:
        program = "driver-linked" if how == "link" else "driver-unlinked"
        yield Route(
            f"driver API, {title}: {loader}",
            [f"./{program}", how, loader, "{}/plain.fatbin"],
            "plain.fatbin" if loader in ("cuModuleLoad", "cuLibraryLoadFromFile") else program,
            Expected(ERROR, "plain", as_candidate=loader.startswith("cuModule"), error_text=True),
            {"PRINT_TEXT": "1"},
            unavailable,
        )


def all_routes(toolkit: Version, driver: Version) -> list[Route]:
    runtimes = (route for linkage in ("static", "shared") for route in runtime_routes(linkage, toolkit, driver))
    return [*runtimes, *driver_routes(toolkit)]
