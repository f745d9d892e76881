JMH_JARS := build/cache/jmh
TEST_PACKAGES += sudo libcap2-bin

test-programs: $(JMH_JARS) $(BUILD)/jprof-jmh.jar

$(JMH_JARS): tests/jmh/pom.xml tests/jmh/SHA256SUMS
	$(fetch_jars)
