"""The limits on what is written: journal records and replay cases."""

from cli_support import let_burn, start_burner

from harness import ROOT, Profiler, compile_c, wait_until
from harness.code_maps import WRITER, read_journal
from harness.compile import run_tool


def test_the_writer_leaves_out_code_whose_record_would_pass_8_mib(any_jdk, tmp_path):
    """No compiler makes such a method, so a small program plays the JVM's side of JVMTI."""
    include = any_jdk.home / "include"
    host = compile_c(ROOT / "tests/native/jvmti_host.c", f"-I{include}", f"-I{include}/linux")
    # A PC takes 8 bytes, and the rest of this record less than 256.
    too_many = 2**20
    run_tool(host, WRITER, f"dir={tmp_path}", too_many - 32, too_many, 1)
    codes = read_journal(next(tmp_path.glob("*.journal")))
    large = {code.begin: len(code.scopes) for code in codes if code.begin >= 0x3000}
    assert large == {0x3000: too_many - 32, 0x5000: 1}


def test_a_run_saves_1000_cases(tmp_path):
    with (
        start_burner() as burner,
        Profiler("-p", burner.pid, "-F", 999, "--save-samples", tmp_path) as profiler,
    ):
        wait_until(lambda: any(tmp_path.glob("*-0999.json.gz")), "the last case")
        let_burn(burner.pid)
        run = profiler.stop()
    assert run.stats["samples"] > len(list(tmp_path.iterdir())) == 1000
