"""Known splits of time between methods and between lines."""

from bench.table import Table, verdict
from harness import all_jdks
from oracle import scenarios


def run() -> None:
    table = Table("JDK", f"{'Split between':19}", "True, %     ", f"{'Seen, %':18}", "Within 5")
    for jdk in all_jdks():
        splits = {
            "called methods": scenarios.self_time(jdk, inlined=False),
            "inlined methods": scenarios.self_time(jdk, inlined=True),
            "lines, under -Xint": scenarios.line_costs(jdk),
        }
        for name, shares in splits.items():
            true = " : ".join(map(str, shares))
            seen = " : ".join(f"{share:.1f}" for share in shares.values())
            met = all(abs(share - expected) <= 5 for expected, share in shares.items())
            table.row(jdk.major, name, true, seen, verdict(met))
