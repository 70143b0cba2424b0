from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="my-ops",
    version="1.0",
    ext_modules=[CUDAExtension("my_ops", ["my_ops.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
