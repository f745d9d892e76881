"""The names of Java threads, methods and generated classes."""

import re

import pytest

from harness import profile_until, start_java
from oracle.sampling import sample


def main_stack(jvm, *flags):
    return sample(jvm, 20, *flags, rate=499).most_common(1)[0][0]


def test_names_are_stable_across_jvms_and_valid_utf8(jdk):
    with start_java(jdk, "OddNames") as jvm:
        plain = main_stack(jvm)
    with start_java(jdk, "OddNames", "after-others") as jvm:
        assert main_stack(jvm) == plain
    assert plain[0] == "OddNames.main"
    assert re.fullmatch(r".*\$Proxy\.run", plain[1])
    assert "OddNames$$Lambda.invoke" in plain
    assert "OddNames$$Lambda.run" in plain
    assert "java/lang/reflect/Method.invoke" in plain
    assert not any("LambdaForm" in frame for frame in plain)
    assert plain[-2:] == ("OddNames.größe", "OddNames.計算𝒜")


@pytest.mark.sanitize
def test_signatures_and_dots(any_jdk):
    with start_java(any_jdk, "OddNames") as jvm:
        stack = main_stack(jvm, "--sig", "--dot")
    assert any(frame.startswith("java.lang.reflect.Method.invoke(") for frame in stack)
    assert re.fullmatch(r"OddNames\.größe\(int, ?(java\.lang\.)?String\[\]\)", stack[-2])


@pytest.mark.jdks(8, 17, 25)
def test_thread_names_are_whole_and_follow_renames(jdk):
    name = r"\[(payés|受注)-far-longer-than-fifteen-bytes-(\d+) tid=\d+\]"
    working = r"Renames\.(even|odd)"
    with start_java(jdk, "Renames") as jvm:
        flags = ["-p", jvm.pid, "-d", 3, "-F", 199, "--threads"]
        stacks = profile_until(lambda taken: taken.matching(working).total() > 100, *flags)
    stacks = stacks.matching(working)

    def named_for_its_work(stack):
        thread = re.fullmatch(name, stack[0])
        assert thread, stack
        return ("Renames.even" in stack) == (int(thread[2]) % 2 == 0) == (thread[1] == "payés")

    # A name that is never read again would fit half of the samples, or two thirds at most.
    assert stacks.share(named_for_its_work) > 0.75, stacks.describe()
