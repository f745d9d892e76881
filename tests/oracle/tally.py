"""Counts samples as right, wrong or incomplete."""

import math
from collections import defaultdict
from collections.abc import Callable

from harness import Folded, Stack, incomplete_reason, user_mode

from .frames import Fault, java_frames

# The targets, as shares of all samples.
RIGHT = 0.999
WRONG = 0.0002
HOISTED = 0.02


def plausible(count: int, samples: int, rate: float) -> bool:
    """Whether a true rate of at most `rate` explains the count: for a test that never flakes."""
    expected = samples * rate
    return count <= expected + 5 * math.sqrt(expected) + (3 if rate else 0)


class Tally:
    """A wrong frame makes a sample wrong, even in a stack that is marked incomplete."""

    def __init__(self, stacks: Folded, check: Callable[[Stack], Fault | None]) -> None:
        self.samples = stacks.total()
        self.right = self.wrong = self.incomplete = 0
        # Right, but the innermost Java frame does not say where it is.
        self.without_line = 0
        # Right as the JVM has it, but for an instruction that runs ahead of its inlined call.
        self.hoisted = 0
        self.by_kind: defaultdict[str, Folded] = defaultdict(Folded)
        self._details: dict[Stack, str] = {}
        for stack, count in stacks.items():
            if fault := check(stack):
                verdict = "hoisted" if fault.hoisted else "wrong"
                self.by_kind[f"{verdict}: {fault.kind}"][stack] = count
                self._details[stack] = fault.detail
                self.hoisted += count * fault.hoisted
            if fault and not fault.hoisted:
                self.wrong += count
            elif reason := incomplete_reason(stack):
                self.incomplete += count
                self.by_kind[f"incomplete: {reason}"][stack] = count
            else:
                self.right += count
                leaf = java_frames(stack)[-1:]
                if leaf and leaf[0].line is None and not leaf[0].natives:
                    self.without_line += count

    def meets(self, right: float = RIGHT, wrong: float = WRONG) -> bool:
        """The shares as they were measured."""
        enough_right = self.samples > 0 and self.right >= right * self.samples
        return enough_right and self.wrong <= wrong * self.samples

    def require(self, right: float = RIGHT, wrong: float = WRONG) -> None:
        """Fails a test unless chance explains any shortfall."""
        few_missed = plausible(self.samples - self.right, self.samples, 1 - right)
        few_hoisted = plausible(self.hoisted, self.samples, HOISTED)
        few_wrong = plausible(self.wrong, self.samples, wrong)
        if not (self.samples and few_missed and few_hoisted and few_wrong):
            raise AssertionError(self.report())

    def summary(self) -> str:
        whole = self.samples or 1
        return (
            f"{self.samples} samples: {self.right / whole:.3%} right, "
            f"{self.wrong / whole:.3%} wrong, {self.incomplete / whole:.3%} incomplete "
            f"({self.without_line / whole:.1%} right with no leaf line)"
        )

    def report(self, examples: int = 3, frames: int = 8) -> str:
        """The summary, then the commonest stacks of each kind, cut to their innermost frames."""
        rows = [self.summary()]
        for kind, stacks in sorted(self.by_kind.items(), key=lambda item: -item[1].total()):
            rows.append(f"  {stacks.total():6} {kind}")
            cut = Folded()
            for stack, count in stacks.items():
                cut[(self._details.get(stack, ""), *user_mode(stack)[-frames:])] += count
            for (detail, *top), count in cut.most_common(examples):
                rows.append(f"    {count:6} {f'<{detail}> ' if detail else ''}{';'.join(top)}")
        return "\n".join(rows)
