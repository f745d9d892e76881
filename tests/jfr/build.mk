JFR_JARS := build/cache/jfr

test-programs: $(JFR_JARS)

$(JFR_JARS): tests/jfr/pom.xml tests/jfr/SHA256SUMS
	$(fetch_jars)

JMC_JARS := build/cache/jmc

test-programs: $(JMC_JARS)

$(JMC_JARS): tests/jfr/jmc/pom.xml tests/jfr/jmc/SHA256SUMS
	$(fetch_jars)

test-programs: $(BUILD)/tests/traced_profile

$(BUILD)/tests/traced_profile: $(BUILD)/obj/tests/jfr/traced_profile.o $(BUILD)/libjprof.a
	@mkdir -p $(@D)
	@$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
