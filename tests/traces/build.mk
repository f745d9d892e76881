TEST_PACKAGES += lld musl-tools
TRACES_JARS := build/cache/traces

test-programs: $(TRACES_JARS)

$(TRACES_JARS): tests/traces/pom.xml tests/traces/SHA256SUMS
	$(fetch_jars)
