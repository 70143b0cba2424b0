"""Uses a kernel that NVRTC compiles at run time, Thrust and cuBLAS."""

import cupy  # type: ignore[import-not-found]

print("version", cupy.__version__, flush=True)
numbers = cupy.arange(64, dtype="float32") * 2
numbers.sort()
matrix = numbers.reshape(8, 8)
print((matrix @ matrix).get().sum())
