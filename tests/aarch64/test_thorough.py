"""The rest of the tests of the build for aarch64, which `make test-aarch64` runs."""

import os

import pytest

from harness import ROOT
from harness.compile import run_tool
from harness.jdks import LONG_TERM
from oracle.inlining import shares
from oracle.tally import RIGHT, WRONG, require_of

from . import guest, inlining
from .suite import problems_of
from .test_short import check_core_of_the_guest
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
# By machine and file, those of the other tests that run inside the guest.
END_TO_END = {
    "4k": {
        "e2e/fleet/test_upload.py": ["both_backends_get_what_the_store_holds"],
        "e2e/test_annotate_recorded.py": [
            "a_compiled_method_has_its_lines_loop_calls_and_inlined_scopes[21]"
        ],
        "e2e/test_core_files.py": ["crashing_thread_comes_first_through_the_signal_frame[jdk21]"],
        "e2e/test_every_jdk.py": ["every_event_names_real_methods[jdk21]"],
        "e2e/test_exception_stubs.py": [
            f"every_instruction_of_a_rethrow_is_stepped[{setting}]"
            for setting in ("jdk8-C1", "jdk8-C2", "jdk25-C2")
        ],
        "e2e/test_java_frames.py": ["ffm_down_and_up[jdk25]"],
        "e2e/test_moved_code.py": ["frames_are_named_and_alloc_says_why_it_cannot_work[all]"],
        "e2e/test_native_steps.py": [
            "code_with_cfi_is_whole_at_every_instruction[gcc]",
            "code_without_cfi_is_never_wrong[symbols]",
        ],
        "e2e/test_perfmap_writer.py": ["the_journal_says_what_the_jvm_logs[jdk17]"],
        "e2e/test_gdb.py": ["breakpoint_in_jni_under_java_under_jni[jdk21]"],
        "e2e/test_recompile.py": ["an_endless_loop_becomes_exact_and_regains_its_speed[jdk17]"],
        "e2e/test_right_stacks.py": ["virtual_threads_are_whole[jdk21]"],
        "e2e/test_thread_dump.py": ["deadlocked_program_and_its_core_equal_jstack[jdk21]"],
        "e2e/test_thread_names.py": ["a_sleeper_that_another_renames_and_a_name_too_long_to_keep"],
        "jfr/test_writing.py": ["each_sample_has_its_true_time_and_thread"],
    },
    "16k": {
        "e2e/test_annotate_recorded.py": [
            "a_native_function_is_as_objdump_has_it_and_is_kept_only_on_request"
        ],
        "e2e/test_attribution.py": ["interpreted_lines_without_calls[jdk25]"],
        "e2e/test_events.py": ["which_line_makes_a_system_call"],
        "e2e/test_every_jdk.py": ["every_event_names_real_methods[jdk25]"],
        "e2e/test_inside_uprobes.py": ["samples_in_the_page_of_a_stepped_instruction_are_whole"],
        "e2e/test_java_frames.py": ["5000_frames_are_whole_by_default[jdk25-interpreted]"],
        "e2e/test_stack_copy.py": ["a_coroutine_has_its_frames_and_then_its_java_callers[jdk21]"],
        "e2e/test_virtual_dump.py": ["agrees_with_jcmd[25-zgc]"],
        "e2e/test_virtual_waits.py": ["each_thread_has_its_id_its_state_and_its_pin[jdk25]"],
        "traces/test_published.py": [
            f"each_model_of_thread_local_storage[{model}-gcc]"
            for model in (
                "program",
                "descriptor",
                "late-descriptor",
                "late-global-dynamic",
                "initial-exec",
            )
        ],
        "traces/test_sdk.py": ["brief_requests_under_constant_collections[25-zgc-default-virtual]"],
    },
    "prompt": {
        "aarch64/pauses_in_guest.py": [
            *(f"counted_pauses_are_the_logs[{collector}]" for collector in ("G1", "Serial", "Z")),
            "pauses_that_no_counter_has_are_not_called_none",
        ],
        "e2e/test_right_stacks.py": ["storm_of_deoptimisation_and_redefinition[jdk17]"],
    },
}
# Those that depend on the size of a page.
ON_A_GIVEN_KERNEL = {
    "e2e/test_core_files.py": ["crashing_thread_comes_first_through_the_signal_frame[jdk21]"],
    "e2e/test_inside_uprobes.py": ["samples_in_the_page_of_a_stepped_instruction_are_whole"],
    "e2e/test_java_frames.py": ["5000_frames_are_whole_by_default[jdk25-interpreted]"],
    "e2e/test_perfmap_writer.py": ["the_journal_says_what_the_jvm_logs[jdk17]"],
    "e2e/test_stack_copy.py": [
        "a_coroutine_has_its_frames_and_then_its_java_callers[jdk21]",
        "pages_that_are_not_in_memory_cost_no_frame[5]",
    ],
}


@pytest.mark.parametrize("major", LONG_TERM)
def test_generated_program(major):
    flags, kernel = SETTINGS[major]
    require_of(Trial(major, 40, flags, kernel=kernel).generated, RIGHT, WRONG)


@pytest.mark.parametrize("major", LONG_TERM)
def test_javac_is_complete(major):
    flags, kernel = SETTINGS[major]
    require_of(Trial(major, 12, flags, kernel=kernel).javac, RIGHT, WRONG)


@pytest.mark.parametrize(("name", "warmup"), [("generated", 10), ("javac", 20)])
def test_inference_seldom_names_a_wrong_method(name, warmup):
    tiers = inlining.judge(name, 21, warmup)
    right, _, false = shares(tiers["c1"] + tiers["c2"])
    assert right > 10, tiers
    assert false < 10, tiers


def named(files):
    return [f"{file}::test_{name}" for file, names in files.items() for name in names]


@pytest.mark.parametrize("machine", END_TO_END)
def test_end_to_end(machine):
    prompt = machine == "prompt"
    tests = named(END_TO_END[machine])
    assert not problems_of(tests, f"suite-{machine}", "4k" if prompt else machine, prompt)


# Debian has no kernel with 64K pages, so one may be given by its path.
if KERNEL := os.environ.get("ARM_KERNEL"):

    def test_generated_program_on_the_given_kernel():
        require_of(Trial(25, 8, [SIGNING], kernel=KERNEL).generated, RIGHT, WRONG)

    def test_end_to_end_on_the_given_kernel():
        assert not problems_of(named(ON_A_GIVEN_KERNEL), "suite-given", KERNEL)


def test_a_core_with_47_bits_of_address():
    check_core_of_the_guest(kernel="16k", cpu=f"{guest.CPU},lpa2=off")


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
