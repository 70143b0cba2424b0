"""Each caller reaches the function that it would have reached without the shim."""

import itertools
import shutil
import sys

import pytest

from support.build import cc
from support.paths import SHIM, SIMGPU
from support.run import run, run_on_gpu, run_unchanged
from support.runtimes import PROGRAMS, SHARED, SHARED_12, SHARED_13, STATIC_12, STATIC_13, host, kernel_library

PLAIN_TEXT = {"KIMGSHIM_ERROR_TEXT": "0"}
FAILED, PASSED = "209: no kernel image is available for execution on the device\n", "0: no error\n"


def follow(*script):
    return run_unchanged([host(), *map(str, script)], "8.6", env=PLAIN_TEXT)


def named_libraries(outcome):
    return [message["library"].split()[0] for message in outcome.messages]


@pytest.mark.parametrize("scope", ["local", "global"])
@pytest.mark.parametrize("runtime", [*SHARED[:2], SHARED_12, SHARED_13, STATIC_12, STATIC_13], ids=str)
def test_an_opened_library(runtime, scope):
    library = kernel_library(runtime, "sm_75")
    outcome = follow(scope, library, "launch", 0)
    assert (outcome.stdout, named_libraries(outcome)) == (FAILED, [str(library)])
    assert outcome.message["kernel"] == "from_library(int*)"


@pytest.mark.parametrize(
    ("good", "bad"), itertools.permutations([SHARED[1], SHARED_12, SHARED_13, STATIC_12], 2), ids=str
)
def test_two_runtimes(good, bad):
    failing_library = kernel_library(bad, "sm_75")
    outcome = follow(
        "local", kernel_library(good, "sm_86"), "local", failing_library, "launch", 0, "launch", 1, "launch", 0
    )
    assert (outcome.stdout, named_libraries(outcome)) == (PASSED + FAILED + PASSED, [str(failing_library)])


@pytest.mark.parametrize("runtime", [SHARED_12, SHARED_13, STATIC_12], ids=str)
def test_a_library_that_takes_a_closed_ones_place(runtime):
    first, second, good = (kernel_library(runtime, images) for images in ("sm_75", "sm_90", "sm_86"))
    script = [word for n, path in enumerate([first, good, second]) for word in ("local", path, "launch", n, "close", n)]
    outcome = follow(*script)
    assert (outcome.stdout, named_libraries(outcome)) == (FAILED + PASSED + FAILED, [str(first), str(second)])
    assert outcome.messages[1]["has"].startswith("machine code for sm_90")


@pytest.mark.parametrize("close", ["close", "libc-close"])
def test_a_runtime_that_takes_a_closed_ones_place(close):
    libraries = [kernel_library(runtime, "sm_86") for runtime in (SHARED_12, SHARED_13, SHARED[1], SHARED_12)]
    script = [word for n, path in enumerate(libraries) for word in ("local", path, "launch", n, close, n)]
    outcome = follow(*script)
    assert (outcome.stdout, outcome.stderr) == (PASSED * 4, "")


def test_a_library_that_is_rebuilt_is_judged_again(tmp_path):
    bad, good = (kernel_library(SHARED_12, images) for images in ("sm_89", "sm_86"))
    ops, other, fixed = (
        shutil.copy(*pair)
        for pair in [(bad, tmp_path / "ops.so"), (bad, tmp_path / "other.so"), (good, tmp_path / "fixed.so")]
    )
    code = f"""if True:
        import ctypes, _ctypes, os
        library = ctypes.CDLL("{ops}")
        library.launch()
        _ctypes.dlclose(library._handle)
        os.rename("{fixed}", "{ops}")
        print(ctypes.CDLL("{ops}").launch(), ctypes.CDLL("{other}").launch())"""
    outcome = run_on_gpu([sys.executable, "-c", code], "8.6")
    assert (outcome.stdout, named_libraries(outcome)) == ("0 209\n", [str(ops), str(other)])
    assert "also" not in outcome.messages[1].fields  # it would name the first library, were that still counted


def test_a_library_opened_with_deepbind_is_unharmed():
    assert follow("deep", kernel_library(SHARED_12, "sm_75"), "launch", 0).stdout == FAILED


def stand_in_user(number, *flags, versioned=True):
    name = f"libcudart-{number}.so.12"
    versions = [f"-Wl,--version-script={PROGRAMS / 'stand_in_runtime.map'}"] if versioned else []
    shared = ["-shared", "-fPIC", "-O2"]
    runtime = cc(name, *shared, f"-DNUMBER={number}", f"-Wl,-soname={name}", *versions, PROGRAMS / "stand_in_runtime.c")
    return cc("user.so", *shared, *flags, PROGRAMS / "stand_in_user.c", runtime, f"-Wl,-rpath={runtime.parent}")


SCRIPTS = {
    "both local": "local A local B launch 0 launch 1 launch 0",
    "first global": "global A local B launch 0 launch 1",
    "second global": "local A global B launch 0 launch 1",
    "one replaces the other": "local A launch 0 close 0 local B launch 1 close 1 local A launch 2",
    "closed through libc": "local A launch 0 libc-close 0 local B launch 1 libc-close 1 local A launch 2",
    "the first is closed": "local A local B launch 0 close 0 launch 1",
}


@pytest.mark.parametrize("versioned", [True, False])
@pytest.mark.parametrize("flags", [(), ("-DTAIL_CALL",), ("-DSHARED_STUB",), ("-fno-plt",)], ids=str)
@pytest.mark.parametrize("script", SCRIPTS)
def test_two_renamed_copies_of_one_runtime(script, flags, versioned):
    users = {
        "A": stand_in_user(7001, *flags, versioned=versioned),
        "B": stand_in_user(7002, *flags, versioned=versioned),
    }
    command = [host(), *(users.get(word, word) for word in SCRIPTS[script].split())]
    plain = run(command)
    assert plain.status == 0
    assert "runtime 700" in plain.stdout
    assert run(command, {"LD_PRELOAD": SHIM}) == plain


@pytest.mark.parametrize(
    ("flag", "close"), [("-nostartfiles", "close"), ("-DLATE_DESTRUCTOR", "close"), ("-DLATE_DESTRUCTOR", "libc-close")]
)
def test_a_library_that_ends_unusually_is_forgotten_too(flag, close):
    first, second = (stand_in_user(number, flag) for number in (7001, 7002))
    # The runtimes stay loaded, so the second library takes exactly the first one's place.
    kept = [word for number in (7001, 7002) for word in ("local", stand_in_user(number))]
    command = [host(), *kept, "local", first, "launch", "2", close, "2", "local", second, "launch", "3"]
    assert run(command, {"LD_PRELOAD": SHIM}).stdout == "7001: runtime 7001\n7002: runtime 7002\n"


@pytest.mark.parametrize("runtime", [SHARED_13, STATIC_12], ids=str)
def test_two_copies_of_the_shim_print_one_message(runtime, tmp_path):
    preload = f"{SHIM}:{shutil.copy(SHIM, tmp_path)}:{SIMGPU}"
    outcome = run_on_gpu([runtime.routes(), "chevrons", "0", "1"], "7.5,8.6", env={"LD_PRELOAD": preload})
    assert (outcome.status, outcome.message["kernel"]) == (1, "wanted<float>(float*)")
