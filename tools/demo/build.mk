.PHONY: demo
demo:
	$(call prepare,$(if $(shell command -v javac),,default-jdk-headless),all)
	@tools/demo/run $(BUILD)/jprof jprof-demo
