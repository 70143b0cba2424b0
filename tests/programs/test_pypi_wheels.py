"""PyPI's own wheels: today's PyTorch with torchvision, and 1.12, which was built with CUDA 10.2."""

from support.frameworks import COMPARE, CONVOLVE, MULTIPLY, assert_silent, blamed, python_on_gpu

ALIGN = (
    "import torch, torchvision; x = torch.empty(1, 1, 8, 8, device=0); boxes = torch.empty(1, 5, device=0);"
    "torchvision.ops.roi_align(x, boxes, 2)"
)


def test_current_wheels_are_silent_on_a_supported_gpu():
    assert_silent(python_on_gpu("pypi-torch", f"{COMPARE}; {MULTIPLY}; {CONVOLVE}; {ALIGN}", "8.6"))


def test_current_pytorch_on_an_old_gpu():
    outcome = python_on_gpu("pypi-torch", COMPARE, "7.0", 575)
    print(outcome.stderr)
    assert (blamed(outcome), outcome.message.severity) == (["libtorch_cuda.so"], "error")


def test_old_pytorch_on_an_rtx_3090():
    outcome = python_on_gpu("pypi-torch-1.12", COMPARE, "8.6")
    print(outcome.stderr)
    assert "libtorch_cuda.so" in blamed(outcome)


def test_old_pytorch_is_silent_on_a_supported_gpu():
    assert_silent(python_on_gpu("pypi-torch-1.12", f"{COMPARE}; {MULTIPLY}; {CONVOLVE}", "7.5"))
