# libcurl is loaded at run time, so only its headers are needed here.
BUILD_PACKAGES += libcurl4-openssl-dev libevent-dev
TEST_PACKAGES += openssl python3-prometheus-client musl-tools
LIBS += -levent_extra -levent_core

# Whether the daemon's memory stays flat takes half an hour to show, so `make bench` leaves it out.
.PHONY: bench-soak
bench-soak:
	@FLEET_MINUTES=30 $(MAKE) --no-print-directory bench ONLY=fleet
