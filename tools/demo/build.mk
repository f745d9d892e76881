.PHONY: demo
demo:
	$(call prepare,$(if $(shell command -v javac),,openjdk-17-jdk-headless),all)
	@tools/demo/run $(BUILD)/jprof jprof-demo
