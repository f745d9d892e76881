"""The ways to run a JVM and to map its code, and a set of them that covers every pair."""

import itertools
from dataclasses import dataclass

from harness import BUILD, Jdk

from .tally import Tally
from .trial import run_generated

COLLECTORS = ["G1", "Parallel", "Serial", "Z", "Shenandoah"]
TIERS = {
    "tiered": [],
    "C1": ["-XX:TieredStopAtLevel=1"],
    "C2": ["-XX:-TieredCompilation"],
    "Xint": ["-Xint"],
}
# "agent" is attached late; "agentpath" is loaded at start.
CODE_MAPS = ["live", "agent", "agentpath"]


@dataclass(frozen=True)
class Setting:
    major: int
    collector: str = "G1"
    tier: str = "tiered"
    code_map: str = "live"
    frame_pointer: bool = False
    compact_headers: bool = False

    def __str__(self) -> str:
        words = [f"jdk{self.major}", self.collector, self.tier, self.code_map]
        return "-".join(words + ["fp"] * self.frame_pointer + ["compact"] * self.compact_headers)

    def exists(self) -> bool:
        oldest = {"Z": 11, "Shenandoah": 17}.get(self.collector, 8)
        return self.major >= (25 if self.compact_headers else oldest)

    def jvm_flags(self) -> list[str]:
        flags = ["-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{self.collector}GC"]
        flags += TIERS[self.tier]
        flags += ["-XX:+PreserveFramePointer"] * self.frame_pointer
        flags += ["-XX:+UseCompactObjectHeaders"] * self.compact_headers
        if self.code_map == "agentpath":
            flags.append(f"-agentpath:{BUILD / 'libjprof-perfmap.so'}")
        return flags

    def run(self, jdk: Jdk, seed: int, samples: int) -> Tally:
        code_map = ["--code-map", self.code_map.removesuffix("path")]
        flags = self.jvm_flags()
        return run_generated(jdk, seed=seed, samples=samples, jvm_flags=flags, jprof_flags=code_map)


def covering_set(majors: list[int]) -> list[Setting]:
    """Each JDK as it comes, then greedily what it takes for any two values to meet once."""

    def pairs(setting: Setting) -> set[object]:
        return set(itertools.combinations(vars(setting).items(), 2))

    both = [False, True]
    product = itertools.product(majors, COLLECTORS, TIERS, CODE_MAPS, both, both)
    candidates = [setting for setting in itertools.starmap(Setting, product) if setting.exists()]
    chosen = [Setting(major) for major in majors]
    uncovered = set().union(*map(pairs, candidates)).difference(*map(pairs, chosen))
    while uncovered:
        chosen.append(max(candidates, key=lambda setting: len(pairs(setting) & uncovered)))
        uncovered -= pairs(chosen[-1])
    return sorted(chosen, key=lambda setting: setting.major)
