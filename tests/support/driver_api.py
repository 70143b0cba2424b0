"""A program that uses the driver API, and images for it."""

from pathlib import Path

from support.build import Argument, cc, nvcc, toolkit_directory
from support.paths import driver_directory
from support.runtimes import PROGRAMS


def driver_program(name: str, source: Path, *flags: Argument, linked: bool = True) -> Path:
    libcuda = ["-DLINKED", str(driver_directory(595) / "libcuda.so.1")] if linked else []
    return cc(name, f"-I{toolkit_directory('12.9')}/include", source, *libcuda, "-ldl", "-pthread", *flags)


def driver_routes(how: str = "link") -> list[Argument]:
    """The start of a command line for driver_routes.c."""
    return [driver_program("driver_routes", PROGRAMS / "driver_routes.c", linked=how == "link"), how]


def plain_image(images: str, *flags: Argument, kind: str = "fatbin", toolkit: str = "12.9") -> Path:
    """A fatbin, cubin or PTX file with the kernel `plain`."""
    return nvcc(f"plain.{kind}", f"-{kind}", PROGRAMS / "plain.cu", *flags, images=images, toolkit=toolkit)
