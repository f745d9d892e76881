"""The project's own checks can fail."""

import subprocess
import sys

from harness import ROOT


def run_script(script, argument):
    command = [sys.executable, ROOT / script, argument]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_an_include_against_the_flow_is_named(tmp_path):
    (tmp_path / "profile").mkdir()
    (tmp_path / "profile/a.c").write_text('#include "base/vec.h"\n#include "cli/command.h"\n')
    done = run_script("tools/lint/layers.py", tmp_path)
    assert done.returncode == 1
    assert done.stderr == f"{tmp_path}/profile/a.c:2: profile/ must not include cli/\n"


def test_ci_counts_failures_errors_and_skips_against_a_run(tmp_path):
    outcomes = ["", "<system-out/>", "<failure/>", "<error/>", "<skipped/>"]
    report = tmp_path / "junit.xml"
    report.write_text(f"<suite>{''.join(f'<testcase>{x}</testcase>' for x in outcomes)}</suite>")
    assert run_script(".ci/count_tests.py", report).stdout == "2 3\n"
