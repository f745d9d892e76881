"""A little host for `-a`: a pid namespace of the test's own, driven through a shell."""

import os
import shlex
from pathlib import Path

from harness import Process, need_root, wait_until
from harness.daemon import Daemon, clean_environment

# Pid 1 is the shell, and all that it started dies with it.
NEW_HOST = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")


def only_child(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children")
    return int(wait_until(children.read_text, "a child").split()[0])


def quote(*words):
    return shlex.join(map(str, words))


class Host(Process):
    def __init__(self):
        need_root()
        super().__init__([*NEW_HOST, "bash"], env=clean_environment())
        self.run("true")
        self.enter = ("nsenter", "--pid", "--mount", "--target", only_child(self.pid))

    def run(self, command):
        """Waits for the command to succeed, and returns the pid of the last background job."""
        self.send(f'{command}\necho "status $? job $!."')
        match = self.expect(r"^status (\d+) job (\d*)\.")
        assert match[1] == "0", self.output
        return match[2]

    def start(self, command):
        """Starts a program in the background, and waits until it says that it is ready."""
        self.send(f'{command} </dev/null & echo "job $!."')
        seen = {}
        while len(seen) < 2:
            match = self.expect(r"^(job|ready) ?(\d*)")
            seen[match[1]] = match[2]
        return seen["job"]

    def daemon(self, store, *args, prefix=(), **options):
        return InnerDaemon(store, *args, prefix=(*self.enter, *prefix), **options)


class InnerDaemon(Daemon):
    """Signals go to the daemon, not to the nsenter that waits for it."""

    def signal(self, number):
        os.kill(only_child(self.pid), number)
