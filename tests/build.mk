TEST_PACKAGES += python3-pytest python3-pytest-xdist default-jdk-headless openjdk-17-source \
	libh2-java libtomcat10-embed-java

PYTHON := /usr/bin/python3
RUN_PYTHON = JPROF=$(BUILD)/jprof PYTHONPATH=tests:tools $(PYTHON)

.PHONY: test
test: all unit-tests
	$(RUN_PYTHON) -m pytest $(PYTEST_FLAGS)
