# What is shipped, run in guests with systemd. `make guests` runs all but the docker build.

TEST_PACKAGES += mmdebstrap apt-utils e2fsprogs git openssl

guest-programs: deb rpm

# It compiles jprof under emulation, which is too slow for CI.
.PHONY: docker-build-test
docker-build-test:
	$(NEED_X86_64)
	$(call prepare,$(TEST_PACKAGES),deb)
	@$(RUN_PYTHON) -m pytest tests/deploy/docker_build.py
