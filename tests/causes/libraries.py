"""Small libraries with chosen images, laid out as users have them, and a way to run them."""

import json
import os
import shutil
import struct
import subprocess
from pathlib import Path

from support.build import cc, nvcc
from support.paths import BUILD, TESTS, driver_directory, part
from support.run import run_on_gpu, unfolded

HERE = Path(__file__).parent
PTX_ISA = {"11.8": "7.1", "12.0": "8.0", "12.9": "8.8", "13.2": "9.2"}


def entry(image, toolkit):
    """One entry of a fatbin, holding a kernel that has the image's name."""
    kind, target = image.split("_")
    directory = BUILD / "fixtures" / f"entries-{toolkit}"
    file = directory / f"{image}.fatbin"
    if not file.exists():
        scratch = directory / str(os.getpid())
        scratch.mkdir(parents=True, exist_ok=True)
        tools = part("cuda-12.0" if toolkit == "11.8" else f"cuda-{toolkit}") / "bin"
        ptxas = next(part("ptxas-11.8").rglob("ptxas")) if toolkit == "11.8" else tools / "ptxas"
        code = scratch / f"{image}.ptx"
        code.write_text(
            f"\n.version {PTX_ISA[toolkit]}\n.target sm_{target}\n.address_size 64\n.entry {image}() {{ret;}}\n"
        )
        if kind == "sm":
            subprocess.run([ptxas, "-w", f"-arch={image}", code, "-o", code.with_suffix(".cubin")], check=True)
            code = code.with_suffix(".cubin")
        option = f"--image3=kind={'elf' if kind == 'sm' else 'ptx'},sm={target},file={code}"
        subprocess.run([tools / "fatbinary", "-64", f"--create={scratch / file.name}", option], check=True)
        os.rename(scratch / file.name, file)
        shutil.rmtree(scratch)
    return file.read_bytes()[16:]


def fatbin(images, toolkit):
    entries = b"".join(entry(image, toolkit) for image in images)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def loading(content, directory):
    """A library that passes these bytes to cuModuleLoadData."""
    (directory / "image.bin").write_bytes(content)
    subprocess.run(["gcc", "-shared", "-fPIC", HERE / "loader.c", "-o", "loader.so"], check=True, cwd=directory)
    return directory / "loader.so"


def launching(images, *flags, toolkit="12.9"):
    """A library that launches a kernel through the shared runtime."""
    names = images.split(",")
    if not flags and all(name.startswith("sm_") and name[-1].isdigit() for name in names):
        # One -gencode for all images runs nvcc's front end once, which is several times faster.
        flags, images = [f"-gencode=arch=compute_{names[0][3:]},code=[{images}]"], ""
    return nvcc("libops.so", HERE / "ops.cu", *flags, images=images, toolkit=toolkit, runtime="shared")


def place(library, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(library, path))


def site_of(environment):
    return environment / "lib/python3.12/site-packages"


def install_wheel(environment, package, version, library, file):
    """Writes the files that pip would install from a published wheel that holds the library as `file`."""
    site = site_of(environment)
    path = place(library, site / file)
    place(TESTS / "support/bin/nvcc", environment / "bin/python3.12")
    info = site / f"{package}-{version}.dist-info"
    info.mkdir()
    (info / "RECORD").write_text(f"{file},,{path.stat().st_size}\n")
    (info / "INSTALLER").write_text("pip\n")
    (info / "WHEEL").write_text("Tag: cp312-cp312-manylinux_2_28_x86_64\n")
    return path


def install_torch(environment, version, library, name="libtorch_cuda.so"):
    """`version` is as in "2.7.1+cu126"."""
    path = install_wheel(environment, "torch", version, library, f"torch/lib/{name}")
    cuda = version.split("+cu")[1]
    (path.parents[1] / "version.py").write_text(f"__version__ = '{version}'\ncuda = '{cuda[:-1]}.{cuda[-1]}'\n")
    return path


def driver_without_jit(branch, directory):
    """The variables for a driver of which only libcuda was mounted."""
    directory.mkdir()
    real = (driver_directory(branch) / "libcuda.so.1").resolve()
    shutil.copy(real, directory)
    (directory / "libcuda.so.1").symlink_to(real.name)
    return {"LD_LIBRARY_PATH": directory}


def host():
    return cc("host", HERE / "host.c")


def failure(library, gpu, driver, reports, env=None, wrapper=()):
    """Runs a library that must fail. Returns the outcome, and the saved finding."""
    outcome = run_on_gpu([*wrapper, host(), library], gpu, driver, env={"KIMGSHIM_REPORT": reports, **(env or {})})
    assert outcome.message.severity == "error"
    [report] = reports.glob("kimgshim-*.json")
    [finding] = json.loads(unfolded(report.read_text()))["findings"]
    assert int(outcome.stdout) > 0
    assert finding["fix"] == outcome.message["fix"].splitlines()
    assert len(finding["fix"]) <= 3
    return outcome, finding


def assert_runs(library, gpu, driver, env=None, wrapper=()):
    outcome = run_on_gpu([*wrapper, host(), library], gpu, driver, env=env)
    assert (outcome.stdout, outcome.stderr) == ("0\n", "")
