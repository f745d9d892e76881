"""The names of a PLT's entries, in each layout that the linker has, against objdump's."""

import re

import pytest

from harness import BUILD, ROOT, compile_c, need_program
from harness.compile import run_tool

from .guest import COMPILER

BTI, PAC = "-Wl,-z,force-bti", "-Wl,-z,pac-plt"


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("flags", "size"),
    [
        ([], 16),
        ([BTI], 16),
        ([BTI, "-no-pie"], 24),
        ([PAC], 24),
        ([BTI, PAC, "-no-pie"], 24),
        ([BTI, PAC, "-shared", "-fPIC"], 24),
    ],
    ids=["plain", "bti", "bti-fixed", "pac", "both-fixed", "both-library"],
)
def test_every_instruction_of_an_entry_has_its_name(flags, size):
    need_program(COMPILER)
    program = compile_c(ROOT / "tests/native/every_frame.c", *flags, compiler=COMPILER)
    listing = run_tool("aarch64-linux-gnu-objdump", "-d", "-j", ".plt", program)
    wanted = {}
    for name, body in re.findall(r"^\w+ <(.*)>:\n((?: .*\n?)+)", listing, re.M):
        addresses = re.findall(r"^ +(\w+):", body, re.M)
        assert name == ".plt" or 4 * len(addresses) == size
        wanted |= dict.fromkeys(addresses, "?" if name == ".plt" else name)
    assert len(set(wanted.values())) > 10
    names = run_tool(BUILD / "tests/name_addresses", program, *wanted).splitlines()
    assert dict(zip(wanted, names, strict=True)) == wanted
