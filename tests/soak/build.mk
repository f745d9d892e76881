# `make soak` runs the daemon under the sanitizers for SOAK_MINUTES, beside JVMs that never settle.

SOAK_MINUTES ?= 30

.PHONY: soak
soak:
	$(call prepare,python3 openjdk-17-jdk-headless,SANITIZE=1 all)
	@JPROF=build/sanitize/jprof PYTHONPATH=tests:tools $(PYTHON) -m soak --minutes $(SOAK_MINUTES)
