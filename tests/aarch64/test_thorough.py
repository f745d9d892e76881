"""The rest of the tests of the build for aarch64, which `make test-aarch64` runs."""

import pytest

from harness import ROOT
from harness.compile import run_tool
from harness.jdks import LONG_TERM
from oracle.inlining import shares
from oracle.tally import RIGHT, WRONG, require_of

from . import guest, inlining
from .suite import problems_of
from .trial import FAR_CODE, SIGNING, Trial

pytestmark = [pytest.mark.guest, pytest.mark.thorough]
# For each JDK, the flags and the kernel.
SETTINGS = {
    8: ([], "4k"),
    11: ([FAR_CODE], "4k"),
    17: ([], "4k"),
    21: ([], "16k"),
    25: ([SIGNING, FAR_CODE], "16k"),
}
END_TO_END = {
    "4k": """
        e2e/test_every_jdk.py::test_every_event_names_real_methods[jdk21]
    """,
    "16k": """
        e2e/test_every_jdk.py::test_every_event_names_real_methods[jdk25]
    """,
}


@pytest.mark.parametrize("major", LONG_TERM)
def test_generated_program(major):
    flags, kernel = SETTINGS[major]
    require_of(Trial(major, 25, flags, kernel=kernel).generated, RIGHT, WRONG)


@pytest.mark.parametrize("major", LONG_TERM)
def test_javac_is_complete(major):
    flags, kernel = SETTINGS[major]
    require_of(Trial(major, 15, flags, kernel=kernel).javac, RIGHT, WRONG)


@pytest.mark.parametrize(("name", "warmup"), [("generated", 12), ("h2", 40)])
def test_inference_seldom_names_a_wrong_method(name, warmup):
    tiers = inlining.judge(name, 21, warmup)
    right, _, false = shares(tiers["c1"] + tiers["c2"])
    assert right > 10, tiers
    assert false < 10, tiers


@pytest.mark.parametrize("kernel", END_TO_END)
def test_end_to_end(kernel):
    assert not problems_of(END_TO_END[kernel].split(), f"suite-{kernel}", kernel)


def test_the_table_of_registers():
    sysroot = guest.PARTS / "sysroot"
    run_tool("env", "-C", ROOT, "qemu-aarch64", "-L", sysroot, guest.BUILD / "tests/arch_test")


def test_the_package_installs_and_profiles():
    (package,) = guest.BUILD.glob("jprof_*_arm64.deb")
    assert "libbpf1" in run_tool("dpkg-deb", "--field", package, "Depends")
    script = f"""
        dpkg-deb --extract {package} /tmp/package
        /tmp/package/usr/bin/jprof -o out.folded -F 999 -- sh -c 'seq 3000000 >/dev/null'
    """
    assert "__libc_start_main" in guest.run_script(script, "deb", root="tools").read("out.folded")
