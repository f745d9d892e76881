# From the root of the repository: docker build -f tools/packaging/Dockerfile -t jprof .
# This stage runs on the builder's own CPU, and cross-compiles for another. Only BuildKit sets
# BUILDPLATFORM and TARGETARCH: without it, both stages are of the builder's CPU.
FROM --platform=${BUILDPLATFORM:-linux} debian:12-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends make dpkg-dev
# The JDK fails to install without this folder, which a slim image may lack.
RUN mkdir -p /usr/share/man/man1
WORKDIR /src
COPY . .
RUN make install-build-packages
ARG TARGETARCH
RUN cpu=$(echo "${TARGETARCH:-$(uname -m)}" | sed 's/amd64/x86_64/; s/arm64/aarch64/') && \
    make -j"$(nproc)" ARCH="$cpu" BUILD=build CFLAGS=-O2 deb

FROM debian:12-slim
# RUN --mount would need BuildKit, which Debian's Docker leaves off.
COPY --from=build /src/build/jprof_*.deb /tmp/
RUN apt-get update && \
    apt-get install --yes --no-install-recommends /tmp/jprof_*.deb ca-certificates libcurl4 \
        libzydis4.0 && \
    rm -rf /var/lib/apt/lists/* /tmp/jprof_*.deb
ENTRYPOINT ["jprof"]
CMD ["daemon", "--store", "/var/lib/jprof"]
