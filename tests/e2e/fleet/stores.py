"""Stores that are written by hand, to the documented format."""

import time

from wire import Sample, write_pprof


def sample(stack, count=1, **labels):
    return Sample(tuple(stack.split(";")), {"service": "shop", **labels}, count)


def add_window(store, number, samples, start=None):
    start = int(time.time() if start is None else start)
    store.mkdir(exist_ok=True)
    (store / "format").write_text("jprof-store 1\n")
    path = store / f"{number:010}-{time.strftime('%Y%m%dT%H%M%S', time.gmtime(start))}.000Z.pb.gz"
    path.write_bytes(write_pprof(samples, start * 10**9))
    return path
