"""CuPy 14, which has a static runtime and compiles most of its kernels at run time."""

from support.frameworks import assert_silent, named_libraries, python_on_gpu

SORT = "import cupy; x = cupy.empty(1000); x.sort(); cupy.cuda.Device().synchronize()"


def test_a_sort_fails_in_thrust():
    outcome = python_on_gpu("cupy-14", SORT, "11.0")
    assert "radix_sort: failed on 1st step" in outcome.stderr
    assert outcome.message.severity == "error"
    assert named_libraries(outcome)[0].startswith("thrust.")


def test_silent_on_a_supported_gpu():
    assert_silent(python_on_gpu("cupy-14", f"{SORT}; cupy.arange(10) * 2", "8.6"))
