"""Counts the instructions of a CUDA kernel's inner loop. Needs NVRTC and nvdisasm, but no GPU."""

import re
import subprocess
import tempfile

from mrgstreams.engine.cuda.compiler import ModuleKey, compile_cubin


def count_instructions_per_element(distribution: str, dtype: str) -> float:
    """For an entry of distributions/list.h with its default parameters, on sm_90.

    Blocks that call a subroutine are left out: they divide or take roots of subnormal numbers.
    """
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(compile_cubin(ModuleKey(distribution, dtype), "sm_90")[0])
        file.flush()
        listing = subprocess.check_output(["nvdisasm", "--print-code", file.name], text=True)
    loop = max(_find_loops(listing), key=lambda text: (text.count(" STG"), -len(text)))
    blocks = re.split(r"(?m)^\.L\w+:|(?<=\) ;)\n(?<!slowpath\) ;\n)", loop)
    return sum(block.count(";") for block in blocks if "CALL" not in block) / loop.count(" STG")


def _find_loops(listing: str) -> list[str]:
    """Return the text from each label to a later branch back to it, less the loops that seek."""
    loops = [
        listing[start : branch.end()]
        for branch in re.finditer(r"BRA .*`\((\S+)\) ;", listing)
        if 0 <= (start := listing.find(f"\n{branch[1]}:")) < branch.start()
    ]
    return [loop for loop in loops if " LDG" not in loop and " EXIT" not in loop]
