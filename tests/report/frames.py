"""Compares what python_locate reads from memory with Python's own frames, in many kinds of code. For 3.6 and later.

usage: python frames.py PROBE-LIBRARY        Prints how many stacks agreed, or fails at the first that does not.
"""

import ctypes
import os
import sys
import threading

FRAMES_KEPT = 32
without_gil, with_gil = ctypes.CDLL(sys.argv[1]), ctypes.PyDLL(sys.argv[1])
agreed = []


def describe(frame):
    lines = []
    while frame and len(lines) < FRAMES_KEPT:
        code = frame.f_code
        file, function = (name.encode("utf-8", "surrogateescape") for name in (code.co_filename, code.co_name))
        lines.append(b"%s:%d:%s" % (file, frame.f_lineno, function))
        frame = frame.f_back
    return lines


def check(library=without_gil):
    """Returns the frame that was chosen as the user's."""
    out = ctypes.create_string_buffer(65536)
    _, expected = library.locate(out, len(out)), describe(sys._getframe())
    seen = out.value.splitlines()
    if seen[1:] != expected:
        print(f"read {seen}\nexpected {expected}", file=sys.stderr, flush=True)
        os._exit(1)
    agreed.append(True)
    return seen[0]


def run(source, file="example.py"):
    exec(compile(source, file, "exec"), {"check": check, "with_gil": with_gil})


def kinds_of_frame():
    run("check()\ncheck(with_gil)")
    run("x = [check()\n for _ in range(2)\n if check()]")
    run("def g():\n yield check()\n yield (\n  check())\ndef h():\n yield from g()\nlist(h())")
    run("async def f():\n check()\nasync def g():\n await f()\ntry:\n g().send(None)\nexcept StopIteration:\n pass")
    run("try:\n 1 / 0\nexcept ZeroDivisionError:\n check()\nfinally:\n check()")
    run("sorted([1, 2],\n key=lambda _: check())")
    run("def f(n):\n return f(n - 1) if n else check()\nf(100)")
    # Hot code is specialised: calls are inlined, and 3.13 puts a frame of its own under __init__.
    run("class C:\n def __init__(s, i):\n  i < 99 or check()\ndef f():\n for i in range(100):\n  C(i)\nf()")
    run("class C:\n @property\n def p(s):\n  return check()\ndef f():\n for i in range(20):\n  C().p\nf()")


def steps_between_lines():
    for gap in (1, 2, 3, 31, 32, 33, 127, 128, 129, 255, 256, 5000):
        blank, busy = "\n" * gap, "x = abs(x); " * min(gap, 300)
        run(f"x = 1\n{busy}check(){blank}max({blank}check(),{blank}check())")
        run(f"def f(*a):\n check()\nfor x in (1, 2):\n f({blank}check(),{blank}x)")


def names():
    for file in ("caf\xe9.py", "\u65e5\u672c.py", "\U0001f600.py", "not-utf8-\udcff.py", "a" * 3000):
        run("def gr\xf6\xdfe():\n check()\ngr\xf6\xdfe()", file)


def traced():
    def tracer(frame, event, argument):
        return tracer

    sys.settrace(tracer)
    run("x = 1\n\ncheck()")
    sys.settrace(None)


def threads():
    workers = [threading.Thread(target=kinds_of_frame) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def native_thread_gets_nothing():
    out = ctypes.create_string_buffer(b"untouched", 256)
    assert without_gil.locate_on_native_thread(out) == 0
    assert out.value == b""


def users_frame_is_chosen():
    package = {"probe": without_gil, "out": ctypes.create_string_buffer(65536)}
    source = "def forward():\n probe.locate(out, len(out))"
    exec(compile(source, "/env/lib/python3.12/site-packages/torch/nn.py", "exec"), package)
    exec(compile("\n\nforward()", "train.py", "exec"), package)
    assert package["out"].value.splitlines()[:2] == [
        b"train.py:3:<module>",
        b"/env/lib/python3.12/site-packages/torch/nn.py:2:forward",
    ]


for test in (kinds_of_frame, steps_between_lines, names, traced, threads):
    test()
native_thread_gets_nothing()
users_frame_is_chosen()
print(len(agreed))
