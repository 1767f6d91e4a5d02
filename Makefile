PREFIX ?= /usr/local
TOOLS  := $(CURDIR)/.tools

.PHONY: build test lint tools clean

build:
	go build -o bin/polyp ./cmd/polyp

# Needs only Go. Tests that need other tools are behind build tags.
test:
	go test ./...

clean:
	rm -rf bin dist

# Checks. TAGS lists every build tag that guards tests, so that none goes unchecked.

TAGS := templates,install,localstack

lint: tools
	@unformatted=$$(gofmt -l $$(go list -tags $(TAGS) -f '{{.Dir}}/*.go' ./...)); \
		test -z "$$unformatted" || { echo "not formatted with gofmt: $$unformatted" >&2; exit 1; }
	go build -tags $(TAGS) ./...
	go vet -tags $(TAGS) ./...
	$(TOOLS)/bin/golangci-lint run --build-tags $(TAGS) ./...

tools: $(TOOLS)/installed

$(TOOLS)/installed: .ci/tools.txt
	@command -v micromamba >/dev/null || { echo "make tools needs micromamba on the PATH" >&2; exit 1; }
	rm -rf $(TOOLS)
	micromamba create --quiet --yes --prefix $(TOOLS) --channel conda-forge --file $<
	touch $@
