# The profiler for JMH. Debian has no JMH, so api/ declares the little of it that the profiler calls.
# None of api/ goes into the jar.

JMH_JAR := $(BUILD)/jprof-jmh.jar
JMH_JDK = $(if $(JDK_INCLUDE),$(dir $(JDK_INCLUDE))bin/)

INSTALL_DATA += $(JMH_JAR):lib/jprof/jprof-jmh.jar

.PHONY: jmh
jmh:
	$(call prepare,,all $(JMH_JAR))

$(JMH_JAR): $(shell find tools/jmh/src tools/jmh/api -type f)
	@echo "  JAR $@"
	@rm -rf $@ $(BUILD)/jmh
	@$(JMH_JDK)javac --release 8 -encoding UTF-8 -Xlint:-options -Werror -implicit:none \
		-sourcepath tools/jmh/api -d $(BUILD)/jmh $(filter tools/jmh/src/%.java,$^)
	@$(JMH_JDK)jar --create --file $@ -C $(BUILD)/jmh . -C tools/jmh/src META-INF
