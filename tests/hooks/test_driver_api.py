"""The driver API, reached in every way. The program wipes and frees each image and name once the call has returned."""

import pytest

from support.driver_api import driver_routes, plain_image
from support.run import run_on_gpu, run_unchanged

FROM_FILE = ["cuModuleLoad", "cuLibraryLoadFromFile"]
FROM_MEMORY = ["cuModuleLoadData", "cuModuleLoadDataEx", "cuModuleLoadFatBinary", "cuLibraryLoadData"]
WAYS = ["link", "dlsym", "proc", "proc-v1"]


@pytest.mark.parametrize("loader", FROM_FILE + FROM_MEMORY)
@pytest.mark.parametrize("how", WAYS)
def test_a_load(how, loader):
    image, (program, _) = plain_image("sm_75"), driver_routes(how)
    message = run_unchanged([program, how, loader, image], "8.6").message
    call = "cuLibraryGetKernel" if "Library" in loader else loader
    assert message.severity == "error"
    assert message["call"] == f"{call} returned 209 (CUDA_ERROR_NO_BINARY_FOR_GPU)"
    assert message["has"] == "machine code for sm_75; no PTX"
    assert message["kernel"].endswith("plain")
    assert message["library"].startswith(str(image) if loader in FROM_FILE else "none; the code was made")
    assert f"loaded by {program}" in message["library"]


@pytest.mark.parametrize("loader", ["cuModuleLoad", "cuLibraryLoadData", "cuLinkAddData"])
@pytest.mark.parametrize("how", WAYS)
def test_silent_where_it_fits(how, loader):
    outcome = run_on_gpu([*driver_routes(how), loader, plain_image("sm_75", "-rdc=true")], "7.5")
    assert (outcome.status, outcome.stderr) == (0, "")
    assert outcome.stdout.endswith("cuLaunchKernel 0\n")


@pytest.mark.parametrize("loader", ["cuLinkAddData", "cuLinkAddFile"])
class TestALink:
    def test_that_refuses_a_cubin(self, loader):
        image = plain_image("sm_75", "-rdc=true", kind="cubin")
        message = run_unchanged([*driver_routes(), loader, image], "8.6").message
        assert message["call"].startswith(f"{loader}_v2 returned 209")

    def test_that_drops_a_fatbin(self, loader):
        message = run_unchanged([*driver_routes(), loader, plain_image("sm_75", "-rdc=true")], "8.6").message
        assert (message.severity, message["kernel"]) == ("error", "plain")
        assert message["call"].startswith("cuModuleGetFunction returned 500")
        assert message["has"] == "machine code for sm_75; no PTX"

    def test_is_not_reported_for_another_name(self, loader):
        outcome = run_on_gpu([*driver_routes(), loader, plain_image("sm_75", "-rdc=true"), "optional"], "8.6")
        assert (outcome.status, outcome.stderr) == (1, "")


@pytest.mark.parametrize("how", WAYS)
def test_the_gpu_is_that_of_the_stream(how):
    outcome = run_unchanged([*driver_routes(how), "cuLibraryLoadData", plain_image("sm_75"), "plain", "1"], "7.5,8.6")
    assert "current GPU 0" in outcome.stdout
    assert outcome.message["needs"].startswith("sm_86 (GPU 1, ")
    assert (outcome.message["kernel"], outcome.message["has"]) == ("plain", "machine code for sm_75; no PTX")
    assert outcome.message["call"].startswith("cuLaunchKernel")


def test_with_no_context():
    command = [*driver_routes(), "cuLibraryLoadData", plain_image("sm_75")]
    assert run_unchanged(command, "8.6,9.0", env={"NO_CONTEXT": "1"}).message["needs"].startswith("sm_86 (GPU 0, ")
