"""What the guests are made of. It is slow to make, so it is kept outside the checkout."""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from harness import JPROF, ROOT, compile_java, default_jdk, need, need_program, need_root
from harness.compile import cached, run_tool
from harness.cpu import need_x86_64

HERE = Path(__file__).parent
KEPT = Path(os.environ.get("JPROF_GUEST_CACHE", "/var/cache/jprof-guests"))
RELEASE = "345ad47"
JAVA = "/jre/bin/java -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Xmx32m -cp /app"
# What the packages of the release and of today depend on, or recommend.
LIBRARIES = (
    *("libbpf1", "libdw1", "libelf1", "libjansson4", "libprotobuf-c1", "libevent-core-2.1-7"),
    *("libevent-extra-2.1-7", "ca-certificates", "libcurl4", "libdebuginfod1", "libzydis4.0"),
)


def kept(name: str, inputs: Iterable[object], build: Callable[[Path], object]) -> Path:
    return cached(name, inputs, build, under=KEPT)


def _from_debian(kind: str, *packages: str) -> Path:
    need_x86_64("the guests run this machine's programs on an x86-64 kernel")
    need_root()
    need_program("mmdebstrap")
    script = HERE / "build-images"
    inputs = [script.read_bytes(), (HERE / "guest-agent").read_bytes(), packages]
    return kept(kind, inputs, lambda out: run_tool(script, kind, out, *packages))


def host() -> Path:
    """The folder of root.img and vmlinuz."""
    return _from_debian("host", *LIBRARIES)


def base() -> Path:
    return _from_debian("base") / "base.tar"


def repository(*packages: str) -> Path:
    return _from_debian("repository", *LIBRARIES, *packages) / "repository.tar"


def released_package() -> Path:
    def build(out: Path) -> None:
        script = """mkdir "$1/source"; git -C "$0" archive "$2" | tar -xC "$1/source"; cd "$1"
            env -u MAKEFLAGS make -C source -j"$(nproc)" deb; mv source/build/*.deb .; rm -r source
        """
        run_tool("bash", "-eo", "pipefail", "-c", script, ROOT, out, RELEASE)

    return next(kept("release", [RELEASE], build).glob("*.deb"))


def from_conda(*packages: str) -> Path:
    """The folder in which these of conda-forge's are installed, each a NAME=VERSION."""

    def install(out: Path) -> None:
        options = ("--quiet", "--yes", "--channel", "conda-forge", "--prefix", out / "prefix")
        run_tool(need_program("micromamba"), "create", *options, *packages)

    return kept(packages[0].replace("=", "-"), packages, install) / "prefix"


def kubernetes(program: str, version: str = "1.34.3") -> Path:
    parts = (f"kubernetes-{part}={version}" for part in ("server", "node", "client"))
    return from_conda(*parts) / "bin" / program


def helm() -> Path:
    return from_conda("kubernetes-helm=4.2.0") / "bin/helm"


def add_libraries(root: Path, *programs: Path) -> None:
    """Copies in those of this machine's that `programs` need."""
    for library in set(re.findall(r"\s(/lib\S+) \(", run_tool("ldd", *programs))):
        run_tool("install", "-D", library, f"{root}{library}")


def java_root() -> Path:
    """A whole file system, in which JAVA runs Shop. It is small, as the engines hash every byte."""
    jdk, classes = default_jdk(), compile_java(HERE / "Shop.java")
    options = ("--add-modules=java.base", "--compress=2", "--strip-java-debug-attributes")

    def build(out: Path) -> None:
        run_tool(jdk.tool("jlink"), *options, "--output", out / "jre")
        shutil.copytree(classes, out / "app")
        add_libraries(out, *out.glob("jre/lib/lib[jz]*.so"), *out.glob("jre/lib/*/libjvm.so"))

    return kept("java", [jdk, classes.name, options], build)


def _built(pattern: str) -> Path:
    """A package that `make guests` has made of this checkout."""
    version = run_tool(JPROF, "--version").split()[1]
    package = ROOT / "build" / pattern.format(version)
    need(package.exists(), f"{package.name}, which `make guests` builds")
    return package


def deb() -> Path:
    return _built("jprof_{}_amd64.deb")


def rpm() -> Path:
    return _built("jprof-{}-1.x86_64.rpm")
