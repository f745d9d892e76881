# libcurl is loaded at run time, so only its headers are needed here.
BUILD_PACKAGES += libcurl4-openssl-dev libevent-dev
TEST_PACKAGES += openssl python3-prometheus-client musl-tools
LIBS += -levent_extra -levent_core
