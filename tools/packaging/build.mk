# make install, make uninstall, make deb, make rpm, make static and make manifest.

PREFIX ?= /usr/local
PACKAGING := tools/packaging
TEST_PACKAGES += dpkg-dev rpm systemd python3-yaml

# SOURCE:PATH-UNDER-PREFIX. Any component may add to it.
INSTALL_DATA += $(BUILD)/libjprof-perfmap.so:lib/jprof/libjprof-perfmap.so \
	$(foreach file,$(wildcard README.md LICENSE docs/*.md),$(file):share/doc/jprof/$(file))
install_source = $(word 1,$(subst :, ,$(1)))
install_target = "$(DESTDIR)$(PREFIX)/$(word 2,$(subst :, ,$(1)))"
INSTALLED_UNIT = "$(DESTDIR)$(PREFIX)/lib/systemd/system/jprof.service"

.PHONY: install uninstall deb rpm static manifest
.SECONDEXPANSION:
INSTALL_SOURCES = $(foreach entry,$(INSTALL_DATA),$(call install_source,$(entry)))

install: all $$(INSTALL_SOURCES)
	install -D -m 755 $(BUILD)/jprof "$(DESTDIR)$(PREFIX)/bin/jprof"
	@set -e; $(foreach entry,$(INSTALL_DATA), \
		install -D -m 644 $(call install_source,$(entry)) $(call install_target,$(entry));)
	@sed 's|/usr/bin/jprof|$(PREFIX)/bin/jprof|' $(PACKAGING)/jprof.service | \
		install -D -m 644 /dev/stdin $(INSTALLED_UNIT)

uninstall:
	@rm -f "$(DESTDIR)$(PREFIX)/bin/jprof" $(INSTALLED_UNIT) \
		$(foreach entry,$(INSTALL_DATA),$(call install_target,$(entry)))
	@rm -df $(foreach folder,lib/jprof share/doc/jprof/docs share/doc/jprof, \
		"$(DESTDIR)$(PREFIX)/$(folder)")

deb: all $$(INSTALL_SOURCES)
	@rm -rf $(BUILD)/deb
	@$(MAKE) --silent install DESTDIR=$(BUILD)/deb/root PREFIX=/usr
	@$(PACKAGING)/build-deb $(BUILD)/deb $(VERSION) $(BUILD) $(if $(CROSS),$(DEBIAN_ARCH) $(SYSROOT))

# Other distributions have other versions of our libraries, so the RPM's binary holds all but glibc.
GLIBC_LIBS := -lm -lresolv -ldl
$(BUILD)/portable/jprof: $(CLI_OBJECTS) $(BUILD)/obj/$(PACKAGING)/older_glibc.o $(BUILD)/libjprof.a
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(CC) $(ALL_LDFLAGS) -o $@ $^ -Wl,-Bstatic,--start-group \
		$(filter-out $(GLIBC_LIBS),$(LIBS)) -Wl,--end-group,-Bdynamic $(GLIBC_LIBS)

# The GDB plug-in stays out: it needs Debian's libraries, which cannot be linked into it.
rpm: all $$(INSTALL_SOURCES) $(BUILD)/portable/jprof
	@tools/setup/install-packages rpm
	@rm -rf $(BUILD)/rpm
	@$(MAKE) --silent install DESTDIR=$(BUILD)/rpm/root PREFIX=/usr
	@install $(BUILD)/portable/jprof $(BUILD)/rpm/root/usr/bin/jprof
	@rm $(BUILD)/rpm/root/usr/lib/jprof/*gdb*
	@$(PACKAGING)/build-rpm $(BUILD)/rpm $(VERSION) $(BUILD) $(ARCH) $(CROSS)

manifest:
	$(PACKAGING)/render-manifest >$(BUILD)/daemonset.yaml
	mv $(BUILD)/daemonset.yaml $(PACKAGING)/

# Only the files that mention JPROF_STATIC are compiled again. Theirs come before the archive's.
STATIC_SOURCES := $(shell grep -l JPROF_STATIC $(USER_SOURCES))
STATIC_OBJECTS := $(STATIC_SOURCES:%.c=$(BUILD)/static/%.o)

static: $(BUILD)/static/jprof

$(STATIC_OBJECTS): $(BUILD)/static/%.o: %.c $(BUILD)/obj/%.o
	@mkdir -p $(@D)
	@$(CC) $(ALL_CPPFLAGS) -DJPROF_STATIC $(ALL_CFLAGS) -c -o $@ $<

# The linker's warnings about name services are harmless: static_nss.c covers users and groups, and
# the look-ups that libevent names are never made.
$(BUILD)/static/jprof: $(STATIC_OBJECTS) $(BUILD)/obj/$(PACKAGING)/static_nss.o \
		$(filter-out $(STATIC_SOURCES:%.c=$(BUILD)/obj/%.o),$(CLI_OBJECTS)) $(BUILD)/libjprof.a
	@echo "  LD  $@"
	@$(CC) -static-pie -s $(ALL_LDFLAGS) -o $@ $^ -Wl,--start-group $(LIBS) -Wl,--end-group

ifndef SANITIZE
test-programs: static $$(INSTALL_SOURCES)
endif

# For the Dockerfile.
.PHONY: install-build-packages
install-build-packages:
	@tools/setup/install-packages $(sort $(BUILD_PACKAGES))
