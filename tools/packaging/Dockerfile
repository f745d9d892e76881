# From the root of the repository: docker build -f tools/packaging/Dockerfile -t jprof .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends make dpkg-dev
WORKDIR /src
COPY . .
RUN make install-build-packages && make -j"$(nproc)" deb

FROM debian:12-slim
RUN --mount=from=build,source=/src/build,target=/build \
    apt-get update && \
    apt-get install --yes --no-install-recommends /build/jprof_*.deb ca-certificates libcurl4 && \
    rm -rf /var/lib/apt/lists/*
ENTRYPOINT ["jprof"]
CMD ["daemon", "--store", "/var/lib/jprof"]
