"""Where things are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
JPROF = Path(os.environ.get("JPROF", ROOT / "build/jprof")).resolve()
# The folder of the build under test: build/, or build/sanitize/.
BUILD = JPROF.parent
# Compiled target programs and downloads, which do not depend on how jprof was built.
CACHE = ROOT / "build/cache"
