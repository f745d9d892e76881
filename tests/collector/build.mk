# A real OpenTelemetry collector for the tests, from its published modules. It needs Go 1.26, which
# Debian 12 lacks; micromamba fetches it if need be, and without either its tests are skipped.
# Unoptimised code builds in half the time.

COLLECTOR := build/cache/otelcol
GO_PREFIX := $(CURDIR)/build/cache/go

test-programs: $(COLLECTOR)

$(COLLECTOR): $(addprefix tests/collector/,main.go go.mod go.sum)
	@echo "  GO  $@"
	@export PATH="$(GO_PREFIX)/bin:$$PATH:/usr/local/go/bin"; \
	if ! go -C tests/collector list -m >/dev/null 2>&1; then \
		command -v micromamba >/dev/null || \
			{ echo "Not built: the collector needs Go 1.26 or micromamba."; exit 0; }; \
		micromamba create --quiet --yes --prefix $(GO_PREFIX) --channel conda-forge 'go-nocgo>=1.26'; \
	fi; \
	CGO_ENABLED=0 go -C tests/collector build -buildvcs=false -gcflags='all=-N -l -dwarf=false' \
		-ldflags='-s -w' -o $(CURDIR)/$@ .
