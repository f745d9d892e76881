"""--help, the manual page and the completions tell the same story, for every subcommand."""

import os
import re
import shlex

import pytest
from cli_support import run

from harness import BUILD, JPROF, ROOT, need_program, run_jprof, start_java

COMPLETION = ROOT / "tools/completion"

# Types each line of stdin and a tab into an interactive zsh, and prints what compadd is offered.
ZSH_DRIVER = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -u -D; source $2"
zpty -r shell ignored '*READY*'
while IFS= read -r line; do
    zpty -w -n shell $'\C-u'"$line"$'\t'
    zpty -r shell offers '*FINISHED*'
    print -r -- ${${(M)${(f)${offers//$'\r'}}:#OFFER:*}#OFFER:}
done
zpty -d shell
"""
ZSH_HOOKS = r"""
compadd() {
    if (( ${@[(I)-[OAD]]} )); then builtin compadd "$@"; return; fi
    local -a hits
    builtin compadd -O hits "$@"
    print -rl -- '' OFFER:$^hits
}
offer() { _main_complete; print FINISHED }
zle -C offer complete-word offer
bindkey -e; bindkey '^I' offer
print READY
"""


def subcommands():
    section = re.search(r"^Subcommands:\n(.*?)\n\n", run_jprof("--help").stdout, re.S | re.M)[1]
    return {line.split()[0] for line in section.splitlines()}


def long_options(subcommand):
    text = run_jprof(*subcommand.split(), "--help").stdout
    return set(re.findall(r"^(?:  -\w, | {6})(--[a-z-]+)", text, re.M))


def bash_offers(lines, cwd):
    script = f"source {COMPLETION}/jprof.bash\n"
    for line in lines:
        words = [str(JPROF), *line.replace("=", " = ").split(" ")]
        script += f"COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}\n"
        script += '_jprof; echo "${COMPREPLY[@]}"\n'
    return run("bash", "-c", script, cwd=cwd).stdout


def zsh_offers(lines, cwd):
    (cwd / "hooks").write_text(ZSH_HOOKS)
    typed = "".join(f"{JPROF} {line}\n" for line in lines)
    command = [need_program("zsh"), "-fc", ZSH_DRIVER, "zsh", COMPLETION, cwd / "hooks"]
    return run(*command, input=typed, cwd=cwd).stdout


@pytest.fixture(params=[bash_offers, zsh_offers], ids=["bash", "zsh"])
def complete(request, tmp_path):
    """Takes what follows `jprof `, and gives the words that a tab offers for each line."""

    def offers(*lines):
        return [set(line.split()) for line in request.param(lines, tmp_path).splitlines()]

    return offers


def test_version():
    version = re.search(r"^VERSION := (.*)", (ROOT / "Makefile").read_text(), re.M)[1]
    assert run_jprof("--version").stdout == f"jprof {version}\n"


def test_every_subcommand_has_help():
    assert subcommands() >= {"doctor", "list", "perfmap", "report"}
    for name in ["", *subcommands()]:
        done = run_jprof(*name.split(), "--help")
        assert (done.returncode, done.stderr) == (0, "")
        assert done.stdout.startswith(f"Usage: jprof {name}")
        assert run_jprof("help", *name.split()).stdout == done.stdout


def test_examples_are_accepted():
    examples = re.findall(r"^  sudo jprof (.*?)(?:  | \|)", run_jprof("--help").stdout, re.M)
    assert len(examples) >= 5
    for example in examples:
        # The options before it are parsed; nothing is profiled.
        done = run_jprof(*example.partition(" -- ")[0].split(), "--version")
        assert done.returncode == 0, done.stderr


def test_manual_has_every_option_of_every_subcommand():
    environment = {**os.environ, "MANWIDTH": "2000"}
    done = run(
        need_program("man"), "--warnings", "-E", "ascii", "-l", BUILD / "jprof.1", env=environment
    )
    assert done.stderr == ""
    parts = re.split(r"^   jprof (\w+)$", done.stdout, flags=re.M)
    sections = {"": parts[0], **dict(zip(parts[1::2], parts[2::2], strict=True))}
    assert set(sections) == {"", *subcommands()}
    for name, text in sections.items():
        described = re.findall(r"^ {7}(?:-\w, )?(--[a-z-]+)\S*\n {11}\w.*\.$", text, re.M)
        assert {*described, "--help", "--version"} == long_options(name), name


def test_completion_offers_every_subcommand_and_option(complete):
    names = ["", *subcommands()]
    first, *options = complete("", *(f"{name} --".lstrip() for name in names))
    assert first == subcommands()
    assert options == [long_options(name) for name in names]


def test_completion_offers_values(complete, any_jdk, tmp_path):
    (tmp_path / "saved.folded").touch()
    with start_java(any_jdk, "Spin") as jvm:
        pids, sources, outputs, inputs, programs = complete(
            "-p ", "--code-map=li", "-o sav", "report sav", "-d 5 -- unshar"
        )
    assert str(jvm.pid) in pids
    assert sources == {"live"}
    assert outputs == inputs == {"saved.folded"}
    assert "unshare" in programs
