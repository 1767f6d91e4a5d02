PREFIX ?= /usr/local
TOOLS  := $(CURDIR)/.tools

.PHONY: build demo test lint tools clean check-templates check-install check-page

build:
	go build -o bin/polyp ./cmd/polyp

# The Lambda handlers on an emulator inside the process. Needs only Go.
demo:
	@go run ./examples/demo

# Needs only Go. Tests that need other tools are behind build tags.
test:
	go test -timeout 20m ./...

clean:
	rm -rf bin dist artifact

# Installing. polyp build copies a bootstrap from ../libexec/polyp, so it needs no
# Go. The flags are those in internal/cli/build_bootstrap.go, to share one cache.

RELEASE := CGO_ENABLED=0 go build -trimpath -ldflags='-s -w'
ARCHIVE  = polyp-$(shell go env GOOS)-$(shell go env GOARCH)

.PHONY: install dist template

install:
	$(RELEASE) -o "$(DESTDIR)$(PREFIX)/bin/" ./cmd/polyp
	for arch in arm64 amd64; do \
		GOOS=linux GOARCH=$$arch $(RELEASE) -buildvcs=false -tags=bootstrap,lambda.norpc \
			-o "$(DESTDIR)$(PREFIX)/libexec/polyp/bootstrap-$$arch" ./cmd/polyp || exit; \
	done

dist:
	rm -rf dist/$(ARCHIVE)
	$(MAKE) install DESTDIR= PREFIX=dist/$(ARCHIVE)
	cp LICENSE dist/$(ARCHIVE)
	tar -czf dist/$(ARCHIVE).tar.gz -C dist $(ARCHIVE)
	rm -rf dist/$(ARCHIVE)

# Rewrites template.yaml, and builds the code in artifact/ to which it points.
template:
	go run ./cmd/polyp build examples/demo/pipeline.yaml --out .

# LocalStack. Its functions run in containers of this machine's architecture.

COMPOSE    := docker compose --file localstack/compose.yaml
LOCALSTACK := AWS_ENDPOINT_URL=http://127.0.0.1:4566 AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test \
	AWS_REGION=us-east-1 AWS_DEFAULT_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true

.PHONY: localstack-up localstack-deploy localstack-test localstack-down check-localstack need-docker

localstack-up: need-docker
	$(COMPOSE) up --detach --wait

localstack-deploy: localstack-up
	$(if $(shell command -v sam),,$(error sam is not installed: pip install aws-sam-cli))
	go run ./cmd/polyp build examples/demo/pipeline.yaml --out .aws-sam/localstack --arch $$(go env GOHOSTARCH) --delete-state
	cd .aws-sam/localstack && $(LOCALSTACK) $(CURDIR)/localstack/deploy.sh demo
	$(LOCALSTACK) go run ./cmd/polyp status --stack demo

localstack-test: localstack-deploy
	$(LOCALSTACK) go test -count=1 -tags localstack ./localstack/...

# What LocalStack's own process can do without Docker.
check-localstack: $(TOOLS)/python/localstack/installed $(TOOLS)/python/sam/installed
	localstack/without-docker.sh $(TOOLS)/python/localstack/bin/python \
		go test -count=1 -tags localstack,deploy -run 'Queues/localstack|Blobs/localstack|LocalStack' $(TESTFLAGS) ./internal/conformance ./deploy/e2e

# LocalStack needs a newer Python than the other tools have.
$(TOOLS)/python/localstack/installed: .ci/python/localstack.txt $(TOOLS)/installed
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(@D) --channel conda-forge python=3.13 pip
	$(@D)/bin/pip install --quiet --no-compile --root-user-action ignore --requirement $<
	touch $@

localstack-down: need-docker
	$(COMPOSE) down --volumes

need-docker:
	$(if $(shell docker info >/dev/null 2>&1 && echo running),,$(error LocalStack needs a running Docker engine; make demo needs none))

# Benchmarks. Each prints the tables of docs/performance.md. Benthos and the plot are modules of their own.

.PHONY: bench bench-local bench-cost bench-nexmark

bench: bench-local bench-cost

bench-cost: bench-bootstrap
	go run ./bench/cost targets streams variants scale nexmark surge steady moves
	go test -count=1 -timeout 1h -v -run TestMeterAgrees ./internal/aws/cost -full
	go run ./bench/cost rates > bench/cost/rates.csv
	go run -C bench/cost/plot . ../rates.csv ../../../docs/cost.png

bench-local: build
	go build -C bench/benthos -o ../../bin/benthos .
	go run ./bench/local $(BENCHFLAGS)

# NEXMark, beside Flink SQL. Needs JDK 17 and 5 GB of disk. On more than two cores, run it under taskset -c 0,1.
bench-nexmark: build $(TOOLS)/flink/installed
	javac -proc:none -cp '$(TOOLS)/flink/pyflink/lib/*' -d bin/nexmark-flink bench/nexmark/flink/*.java
	go run ./bench/nexmark $(BENCHFLAGS)

$(TOOLS)/flink/installed: .ci/python/flink.txt $(TOOLS)/installed
	rm -rf $(@D)
	$(TOOLS)/bin/pip install --quiet --no-compile --root-user-action ignore --no-deps --target $(@D) --requirement $<
	touch $@

# Checks. TAGS lists every build tag that guards tests, so that none goes unchecked.

TAGS    := servers,deploy,templates,install,localstack,conformance,browser,breaks
MODULES := bench/benthos bench/cost/plot

lint: tools
	@unformatted=$$(gofmt -l $$(go list -tags $(TAGS) -f '{{.Dir}}/*.go' ./...) $(MODULES)); \
		test -z "$$unformatted" || { echo "not formatted with gofmt: $$unformatted" >&2; exit 1; }
	go build -tags $(TAGS) ./...
	go vet -tags $(TAGS) ./...
	go vet -tags bootstrap . ./cmd/polyp
	$(TOOLS)/bin/golangci-lint run --build-tags $(TAGS) ./...
	for module in $(MODULES); do (cd $$module && go vet . && $(TOOLS)/bin/golangci-lint run) || exit; done

# The packages that run goroutines side by side. The simulator runs one at a time.
.PHONY: check-race
check-race:
	go test -race -short -timeout 20m ./functions ./infra/... ./internal/cli ./internal/connectors ./internal/engine/local \
		./internal/engine/stage ./internal/events ./internal/serve/... ./localstack

# Every example's template through cfn-lint, the SAM translator and moto.
check-templates: tools
	go test -count=1 -tags templates -run TestTemplatesDeploy ./deploy

# The SAM CLI deploys to MiniStack, which runs the real bootstrap. Linux only.
.PHONY: check-deploy
check-deploy: $(TOOLS)/python/sam/installed $(TOOLS)/python/ministack/installed $(TOOLS)/cdk/installed
	go test -count=1 -timeout 30m -parallel 4 -tags deploy ./deploy/e2e $(TESTFLAGS)

$(TOOLS)/cdk/installed: $(TOOLS)/installed deploy/e2e/testdata/cdk/package-lock.json
	mkdir -p $(@D)
	cp deploy/e2e/testdata/cdk/package*.json $(@D)
	cd $(@D) && PATH="$(TOOLS)/bin:$$PATH" npm ci --ignore-scripts --no-audit --no-fund
	touch $@

# Each Python program has an environment of its own, because their requirements conflict.
$(TOOLS)/python/%/installed: .ci/python/%.txt $(TOOLS)/installed
	$(TOOLS)/bin/python -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --no-compile --requirement $<
	touch $@

# The connectors against a real Kafka broker and Cassandra node. Needs Maven, and Java 17 on the PATH.
.PHONY: check-servers
check-servers: $(TOOLS)/servers/kafka/installed $(TOOLS)/servers/cassandra/installed
	@java -version 2>&1 | grep -q '"17\.' || { echo "make check-servers needs Java 17, the only one that both servers run on" >&2; exit 1; }
	go test -count=1 -timeout 20m -tags servers -run '^TestReal' $(TESTFLAGS) ./internal/connectors

$(TOOLS)/servers/%/installed: internal/connectors/testdata/%/pom.xml
	rm -rf $(@D)
	mvn --quiet --batch-mode --file $< org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DincludeScope=runtime -DoutputDirectory=$(@D)
	touch $@

# make install and make dist from a clone of HEAD, and a custom actor in a module of its own.
check-install:
	go test -count=1 -timeout 30m -tags install ./cmd/polyp

# The page of polyp serve in headless Chromium, which must be on the PATH.
check-page:
	go test -count=1 -timeout 25m -tags browser -run TestPage ./internal/serve

# The seeded simulator: SEEDS seeds from FROM on every core, or with TRACE=1 the calls of seed FROM.

SEEDS ?= 10000
FROM  ?= 1

.PHONY: soak soak-timed soak-streams check-breaks

soak:
	go test -count=1 -timeout 0 -v -run TestSeeds ./internal/sim -seeds $(SEEDS) -from $(FROM) $(if $(TRACE),-calls)

soak-timed:
	go test -count=1 -timeout 0 -v -run TestTimedSeeds ./internal/sim -seeds $(SEEDS) -from $(FROM) $(if $(TRACE),-calls)

soak-streams:
	go test -count=1 -timeout 0 -v -run TestStreamSeeds ./internal/sim -seeds $(SEEDS) -from $(FROM) $(if $(TRACE),-calls)

# Breaks the protocol on purpose, in a copy, and expects the simulator to notice.
check-breaks:
	go test -count=1 -timeout 20m -v -tags breaks -run TestEveryBreakIsCaught ./internal/sim

# The suites for stores and queues on every stand-in for AWS, the real bootstrap under
# Lambda's runtime interface emulator (on Linux), and a short fuzz of every parser.

RIE      := github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie@v0.0.0-20261030222936-bef5c4ba774d
SERVERS  := internal/conformance/testdata/servers
# A count, since a fuzz that ends by the clock can fail with its own deadline.
FUZZTIME ?= 5000x

.PHONY: conformance fuzz bench-bootstrap

conformance: $(TOOLS)/bin/aws-lambda-rie $(TOOLS)/fauxqs/installed
	go test -count=1 -tags conformance ./internal/conformance/... ./infra/disk
	$(MAKE) fuzz

fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z0-9]*' * | while IFS=': ' read -r file _ target; do \
		echo "$$target in $${file%/*}"; \
		report=$$(go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 0s "./$${file%/*}" 2>&1) || { echo "$$report"; exit 1; }; \
	done

# bootstrap's cold start, and its size for each architecture.
bench-bootstrap: $(TOOLS)/bin/aws-lambda-rie
	go test -tags conformance -run '^$$' -bench Bootstrap -benchtime 20x ./internal/conformance

$(TOOLS)/bin/aws-lambda-rie: $(TOOLS)/installed
	GOBIN=$(@D) go install $(RIE)

$(TOOLS)/fauxqs/installed: $(TOOLS)/installed $(SERVERS)/package-lock.json $(SERVERS)/serve_fauxqs.mjs
	mkdir -p $(@D)
	cp $(SERVERS)/package*.json $(SERVERS)/serve_fauxqs.mjs $(@D)
	cd $(@D) && PATH="$(TOOLS)/bin:$$PATH" npm ci --ignore-scripts --no-audit --no-fund
	touch $@

tools: $(TOOLS)/installed

$(TOOLS)/installed: .ci/tools.txt
	@command -v micromamba >/dev/null || { echo "make tools needs micromamba on the PATH" >&2; exit 1; }
	rm -rf $(TOOLS)
	micromamba create --quiet --yes --prefix $(TOOLS) --channel conda-forge --file $<
	touch $@
