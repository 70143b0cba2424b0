"""Compiles and launches a Triton kernel on PyTorch's tensors."""

# Triton reads the annotations of a kernel's parameters, so they cannot have types for mypy.
# mypy: disable-error-code="import-not-found, no-untyped-def, misc, untyped-decorator"
import torch
import triton
import triton.language as tl


@triton.jit
def double(numbers, size: tl.constexpr):
    addresses = numbers + tl.arange(0, size)
    tl.store(addresses, tl.load(addresses) * 2)


print("version", triton.__version__, flush=True)
ones = torch.ones(64).cuda()
double[(1,)](ones, size=64)
print(ones.cpu().sum().item())
