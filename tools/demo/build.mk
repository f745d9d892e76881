.PHONY: demo
demo:
	$(call prepare,$(if $(shell command -v javac),,openjdk-17-jdk-headless),all)
	@tools/demo/run $(BUILD)/jprof jprof-demo

SPRING_JARS := build/cache/spring
TEST_PACKAGES += curl

test-programs: $(SPRING_JARS)

$(SPRING_JARS): tools/demo/spring/pom.xml tools/demo/spring/SHA256SUMS
	$(fetch_jars)

.PHONY: demo-requests
demo-requests:
	$(call prepare,openjdk-17-jdk-headless maven curl,all $(SPRING_JARS))
	@tools/demo/spring/run $(BUILD)/jprof $(SPRING_JARS) jprof-requests
