BUILD_PACKAGES += libbpf-dev
LIBS += -lbpf
