"""The image under Debian's Docker, on Debian's kernel with its own settings."""

import re

import pytest

from harness import ROOT

from . import images
from .engines import DOCKERFILE, SHOP_IMAGE, load_shop, start_docker
from .images import JAVA
from .stores import FULL_RATE, SHOP, STORE, await_stacks, stacks

pytestmark = [pytest.mark.guest, pytest.mark.xdist_group("docker")]


@pytest.fixture(scope="module")
def docker(guest):
    """Its image is the Dockerfile's last stage. `make docker-build-test` compiles in the first."""
    start_docker(guest)
    _, last_stage = (ROOT / DOCKERFILE).read_text().split("\n\nFROM ")
    first_stage = "FROM scratch AS build\nCOPY jprof.deb /src/build/jprof_0_amd64.deb"
    guest.write("/srv/image/Dockerfile", f"{first_stage}\nFROM {last_stage}")
    guest.put({"/srv/image/jprof.deb": images.deb()})
    guest.run("docker build -t jprof /srv/image")
    return guest


def documented_docker_run():
    text = (ROOT / "docs/deploy.md").read_text()
    return re.search(r"^docker run .*?[^\\]$", text, re.M | re.S)[0]


def test_a_jvm_under_docker(docker):
    load_shop(docker, "docker load -i")
    shop = docker.run(f"docker run -d --network none -u 1000 {SHOP_IMAGE} {JAVA} Shop")
    jprof = docker.run(f"{documented_docker_run()} daemon --store {STORE} {FULL_RATE}")
    try:
        await_stacks(docker, SHOP, container=shop)
        store = await_stacks(docker, "__libc_start_main", container=jprof, process="jprof")
    finally:
        docker.run(f"docker rm --force {shop} {jprof}; rm -rf {STORE}")
    assert not stacks(store, container="").matching("Shop")


def test_a_refusal_names_the_least_privilege(docker):
    status, said = docker.attempt("docker run --rm jprof -a -d 1")
    assert (status, "lacks CAP_BPF and CAP_PERFMON: add" in said) == (1, True), said


def test_the_first_stage_tells_make_the_images_cpu(docker):
    """Its base is of x86-64 alone, and has scripts for apt-get and make, so nothing compiles."""
    text = (ROOT / DOCKERFILE).read_text().replace("debian:12-slim", "hollow")
    docker.write("/srv/stage/Dockerfile", text)
    docker.write("/srv/hollow/bin/make", '#!/bin/sh\necho "$@" >/asked\n')
    docker.run("""cd /srv/hollow; cp /bin/busybox bin; cp bin/make bin/apt-get; chmod +x bin/*
        for name in sh cat mkdir nproc sed uname; do ln -s busybox bin/$name; done
        tar -c . | docker import - hollow""")
    for build, cpu in {
        "DOCKER_BUILDKIT=0 docker build": "x86_64",
        "DOCKER_BUILDKIT=1 docker build --platform linux/arm64": "aarch64",
    }.items():
        docker.run(f"{build} --target build -t stage /srv/stage")
        assert f"ARCH={cpu}" in docker.run("docker run --rm --network none stage cat /asked")
