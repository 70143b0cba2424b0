"""Asks a run-time compiler for each architecture in turn, until it accepts one. Prints the last refusal's log.

usage: compile.py nvrtc|nvjitlink|nvvm|ptxas PATH ARCH...
Its status is that in the variable STATUS, if set, and otherwise 1 if every architecture was refused.
"""

import ctypes as c
import os
import subprocess
import sys
import time

KIND, PATH, *ARCHS = sys.argv[1:]
SOURCE = os.environ.get("SOURCE", 'extern "C" __global__ void k() {}').encode()
PTX = b".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n"
IR = b"""target triple = "nvptx64-nvidia-cuda"
define void @k() { ret void }
!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
"""
cuda = c.CDLL("libcuda.so.1")


def log_of(get_size, get_log, program):
    size = c.c_size_t()
    get_size(program, c.byref(size))
    log = c.create_string_buffer(b"\xff" * (size.value + 8))
    get_log(program, log)
    assert log.raw[size.value - 1 : size.value + 8] == b"\0" + b"\xff" * 8, "the log does not fill its size exactly"
    return log.value.decode()


def option(text):
    return c.byref(c.c_char_p(text.encode()))


def load(ptx):
    context, module = c.c_void_p(), c.c_void_p()
    cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    if "SCRATCH" in os.environ:
        with open(os.environ["SCRATCH"], "wb") as file:
            file.write(ptx)
        error = cuda.cuModuleLoad(c.byref(module), os.fsencode(os.environ["SCRATCH"]))
    else:
        error = cuda.cuModuleLoadData(c.byref(module), ptx)
    error = error or cuda.cuModuleGetFunction(c.byref(c.c_void_p()), module, b"k")
    return f"load gave {error}" if error else None


def nvrtc(arch):
    library, program, ptx = c.CDLL(PATH), c.c_void_p(), c.create_string_buffer(1 << 16)
    library.nvrtcCreateProgram(c.byref(program), SOURCE, b"k.cu", 0, None, None)
    if library.nvrtcCompileProgram(program, 1, option(f"--gpu-architecture={arch}")):
        return log_of(library.nvrtcGetProgramLogSize, library.nvrtcGetProgramLog, program)
    library.nvrtcGetPTX(program, ptx)
    return load(ptx.value)


def nvvm(arch):
    library, program = c.CDLL(PATH), c.c_void_p()
    library.nvvmCreateProgram(c.byref(program))
    library.nvvmAddModuleToProgram(program, IR, c.c_size_t(len(IR)), b"k")
    if library.nvvmCompileProgram(program, 1, option(f"-arch={arch}")) == 7:
        return log_of(library.nvvmGetProgramLogSize, library.nvvmGetProgramLog, program)
    return load(PTX)


def nvjitlink(arch):
    library, link = c.CDLL(PATH), c.c_void_p()
    error = library.nvJitLinkCreate(c.byref(link), 1, option(f"-arch={arch}"))
    error = error or library.nvJitLinkAddData(link, 2, PTX, c.c_size_t(len(PTX) + 1), b"k")
    error = error or library.nvJitLinkComplete(link)
    return f"error {error}" if error else None


def ptxas(arch):
    # A shell stands between, as with system().
    command = ["sh", "-c", '"$0" "$@"; exit', PATH, "--gpu-name", arch, "-o", os.devnull, "-ias", PTX]
    done = subprocess.run(command, stderr=None if "INHERIT" in os.environ else subprocess.PIPE, text=True)
    return done.stderr or "ptxas failed" if done.returncode else load(PTX)


for other in os.environ.get("ALSO_OPEN", "").split():
    c.CDLL(other)
cuda.cuInit(0)
for arch in ARCHS:
    complaint = globals()[KIND](arch)
    if not complaint:
        break
print(complaint or "compiled", flush=True)
if "WAIT" in os.environ:
    input()
time.sleep(float(os.environ.get("LINGER", 0)))
sys.exit(int(os.environ.get("STATUS", bool(complaint))))
