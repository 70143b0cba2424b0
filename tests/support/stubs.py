"""Programs with stub kernels, and NVIDIA's disassembler as a judge of what a kernel does."""

import mmap
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path

from support.build import Argument, nvcc
from support.paths import BUILD, TESTS, part
from support.runtimes import Runtime

PROGRAMS = TESTS / "stubs/programs"
STUBS = {"empty", "prints", "traps", "asserts"}

INSTRUCTION = re.compile(r"^\s+/\*[0-9a-f]{4,}\*/\s+(@!?U?P\w+ )?\s*([A-Z][\w.]*) ?([^;]*);", re.MULTILINE)
ONLY_SETS_REGISTERS = re.compile(
    r"U?(MOV|IMAD|IADD|VIADD|LOP3|PLOP3|LEA|SHF|SEL|PRMT|ISETP|I2F|F2F|F2I|LDC|P2R)|"
    r"C?S2U?R|R2UR|HFMA2|NOP|STL|LEPC|BAR|WARPSYNC"
)
STORES = re.compile(r"(ST|STG|ATOM|ATOMG|RED|REDG|SUST|UTMASTG|UTMAREDG|UBLKRED)(\.|$)")


def stub_program(runtime: Runtime, *flags: Argument, images: str = "sm_75,sm_80") -> Path:
    """Its stubs have a body from sm_80, unless a flag defines HAS_BODY."""
    return runtime.build("stubs", PROGRAMS / "stubs.cu", *flags, images=images)


def stub_image(images: str, *flags: Argument, kind: str = "fatbin", toolkit: str = "12.9") -> Path:
    return nvcc(f"stubs.{kind}", f"-{kind}", PROGRAMS / "stubs.cu", *flags, images=images, toolkit=toolkit)


def bodies(image: Path) -> dict[str, str]:
    """What the walk makes of each kernel in a cubin or a PTX file."""
    lines = subprocess.run([BUILD / "tests/stubs/list_bodies", image], capture_output=True, text=True, check=True)
    return {name: body for body, name in map(str.split, lines.stdout.splitlines())}


def body_in_listing(listing: str) -> str:
    """Reads nvdisasm's mnemonics, and so shares no table with the walk. It says "calls" for a stub that calls."""
    running = [parts for parts in INSTRUCTION.findall(listing) if parts[0].strip() != "@!PT"]
    if len(running) > 20 and running[2][1] == "BMOV.32":  # an Orin's prologue
        running = running[20:]
    calls = False
    for predicate, mnemonic, operands in running[:64]:
        if not predicate and mnemonic == "BPT.TRAP":
            return "traps"
        if not predicate and mnemonic == "EXIT" and not operands:
            return "calls" if calls else "empty"
        if not predicate and mnemonic.startswith("CALL.ABS"):
            calls = True
        elif not ONLY_SETS_REGISTERS.match(mnemonic):
            break
    return "real" if any(STORES.match(mnemonic) for _, mnemonic, _ in running) else "unclear"


AGREEING = {(body, body) for body in ("empty", "traps", "real", "unclear")}
AGREEING |= {("prints", "calls"), ("asserts", "calls"), ("asserts", "traps")}


def compare_cubin(cubin: Path, nvdisasm: Path) -> list[tuple[str, str, str]]:
    """Each kernel's name, with the walk's answer and the disassembler's."""
    ours = bodies(cubin)
    if not ours:
        return []
    listing = subprocess.run([nvdisasm, "-c", "-ndf", cubin], capture_output=True, text=True, check=True).stdout
    pieces = re.split(r"^\.text\.(\S+):$", listing, flags=re.MULTILINE)
    code = dict(zip(pieces[1::2], pieces[2::2], strict=True))
    # The listing does not name a callee, so it cannot tell stubs.cu's call of free from one of printf.
    return [(name, body, body_in_listing(code[name])) for name, body in ours.items() if name != "frees"]


def fatbins_in(library: Path) -> Iterator[bytes]:
    """cuobjdump would hold a whole library's images in memory at once."""
    with open(library, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        at = 0
        while (start := data.find(b"\x50\xed\x55\xba\1\0\x10\0", at)) >= 0:
            at = start + 16 + int.from_bytes(data[start + 8 : start + 16], "little")
            yield data[start:at]


def compare_library(library: Path, scratch: Path, largest: int) -> Counter[str]:
    """Asserts that the two agree on the cubins from sm_70 in each fatbin of up to this size, and counts the answers."""
    tools = part("cuda-12.9") / "bin"
    counts: Counter[str] = Counter()
    for fatbin in filter(lambda fatbin: len(fatbin) <= largest, fatbins_in(library)):
        with tempfile.TemporaryDirectory(dir=scratch) as directory, ThreadPoolExecutor(2) as pool:
            Path(directory, "a.fatbin").write_bytes(fatbin)
            subprocess.run([tools / "cuobjdump", "-xelf", "all", "a.fatbin"], cwd=directory, capture_output=True)
            cubins = [path for path in Path(directory).glob("*.cubin") if not re.search(r"sm_[356]\d\.", path.name)]
            for kernels in pool.map(compare_cubin, cubins, repeat(tools / "nvdisasm")):
                assert [kernel for kernel in kernels if kernel[1:] not in AGREEING] == []
                counts.update(body for _, body, _ in kernels)
    return counts
