BUILD_PACKAGES += libelf-dev libdw-dev libiberty-dev liblzma-dev zlib1g-dev libbpf-dev \
	libdebuginfod-dev
LIBS += -lbpf -ldw -lelf -liberty -llzma -lz
