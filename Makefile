# Any Python starts the setup. It is resolved outside the project, where pyenv's shim does not read .python-version.
PYTHON ?= $(shell cd / && python3 -c 'import sys; print(sys.executable)' 2>/dev/null)
INSTALL = $(if $(PYTHON),"$(PYTHON)",uv run --no-project) scripts/bootstrap.py --install-only
BIN := .venv/bin
# A benchmark should use the best BLAS kernels for this processor, whatever the environment asks for.
BENCH := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python

.PHONY: help catalogues check-catalogues languages recordings run test lint types api-types wheel parity bench bench-training models image git-install first-run deployment firefox load pins

help: ## List these tasks
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

run: .venv/app ## Start Streamglass and open it in the browser
	$(BIN)/streamglass

test: ## Run every check that gates a change
	$(MAKE) --jobs 4 .venv/bytecode types lint wheel .venv/browser
	$(BIN)/streamglass pull gpt2
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/tests node_modules .typecheck ## ruff, ESLint and Prettier on all code, and the import layers of the source
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PYTHONPATH=.typecheck $(BIN)/lint-imports --no-cache
	npm run --silent lint

types: .venv/tests node_modules .typecheck ## mypy and tsc on the source. Fails if the generated API types are stale
	$(BIN)/mypy -p streamglass
	$(BIN)/python -m streamglass.app.cli.openapi | npm run --silent api-types -- --check
	npm run --silent types

api-types: .venv/app node_modules ## Generate the JavaScript API types from openapi.json
	$(BIN)/python -m streamglass.app.cli.openapi | npm run --silent api-types

wheel: .venv/tests ## Build the wheel, install it alone in a new environment, and use it
	$(BIN)/python -m tests.installation wheel

parity: .venv/bench ## Compare every catalog model with transformers, and the analyses with TransformerLens (downloads 5.2 GB)
	$(BIN)/pytest -m parity

catalogues: .venv/app ## Extract the messages into the gettext catalogs. ONLY="ca" selects or creates one
	$(BIN)/python -m streamglass.app.cli.catalogs update $(ONLY)

check-catalogues: .venv/app ## List missing translations and mismatched placeholders. ONLY="ca" selects one
	$(BIN)/python -m streamglass.app.cli.catalogs check $(ONLY)

languages: .venv/browser .venv/references ## Check every translation, and walk every lesson in it. ONLY="ca" selects one, ONLY="ca-belt" one lesson
	$(BIN)/pytest -m languages -k "[$(ONLY)"

recordings: .venv/browser ## Record the trainings and the runs that the lessons replay
	$(BIN)/python -m streamglass.app.cli.recordings
	$(BIN)/streamglass pull vit-base whisper-tiny
	$(BIN)/python -m tests.browser.record_runs

bench: .venv/bench .venv/browser ## Benchmark Streamglass against its peers. ONLY="name ..." selects some tables
	$(BENCH) -m benchmarks $(ONLY)

models: .venv/app ## Retrain the built-in models (about 15 minutes). ONLY="id ..." selects some
	$(BENCH) -m streamglass.model.recipes $(ONLY)

bench-training: .venv/references ## Benchmark training against nanoGPT and an n-gram baseline. CORPORA=dir holds the two texts
	$(BENCH) -m benchmarks.training "$(CORPORA)"

image: .venv/tests ## Build the image with buildah, start it, and use it. BASE=... selects another base image
	$(BIN)/python -m tests.installation image $(BASE)

git-install: .venv/tests ## Install the last commit from its git URL in a new environment, and use it
	$(BIN)/python -m tests.installation git

first-run: .venv/tests ## Time `make run` in a clean copy, with empty caches and no compiler, and use the server
	$(BIN)/python -m tests.installation checkout

deployment: .venv/browser .venv/references ## Test deploy/nginx.conf in front of two servers. It needs nginx on PATH
	$(BIN)/pytest -m deployment

# From 1.65, Playwright opens every context with emulation.setMediaFeaturesOverride, which Firefox ESR 153 lacks.
# uv layers the last release before that over .venv, for this command only.
firefox: .venv/references ## Run the main browser tests in Firefox. It needs firefox-esr on PATH. ONLY="..." selects some by name
	$(BIN)/streamglass pull gpt2
	OPENBLAS_NUM_THREADS=1 $(BIN)/uv run --no-project --python $(BIN)/python --with playwright==1.64.1 \
		python -m pytest tests/browser --firefox $(if $(ONLY),-k "$(ONLY)")

load: .venv/browser ## Check --memory with six catalog models, simulate a class, and send 10,000 mixed requests
	$(BENCH) -m benchmarks.load $(ONLY)

pins: .venv/tests ## Write the latest release of every package to constraints.txt
	$(BIN)/uv pip compile --quiet --upgrade --universal --only-binary :all: --no-header --no-annotate \
		--extra media --group test --group references --group bench --output-file constraints.txt pyproject.toml

# In a moved or copied checkout, .venv still refers to the original, so the setup runs again.
ifneq ($(shell cat .venv/project-directory 2>/dev/null || pwd -P),$(CURDIR))
.PHONY: .venv/app
endif

.venv/app: pyproject.toml constraints.txt .python-version
	@$(INSTALL)
	@touch $@

.venv/tests: .venv/app
	$(INSTALL) --group test
	@touch $@

# torch and transformers are large, so other targets can run in parallel with their installation.
.venv/references: .venv/tests
	UV_COMPILE_BYTECODE=0 $(INSTALL) --group references
	@touch $@

# Collection compiles only the modules that the tests import. Otherwise every pytest worker would compile them.
# The test run reports any collection error.
.venv/bytecode: .venv/references node_modules
	-env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest --collect-only >/dev/null
	@touch $@

# The launch benchmark compares two installed programs, so both need bytecode.
.venv/bench: .venv/references
	$(INSTALL) --group bench
	$(BIN)/python -m compileall -q -j 0 -x '/(tests?|testing)/' .venv/lib
	@touch $@

# The tests use the Chromium on PATH, or else Playwright's own.
.venv/browser: .venv/tests
	command -v chromium-headless-shell || command -v chromium || $(BIN)/playwright install --with-deps chromium
	touch $@

# mypy and import-linter need the four packages in one `streamglass` directory, as they are when installed.
.typecheck:
	mkdir -p $@/streamglass
	for package in app model static templates; do ln -sfn ../../$$package $@/streamglass/$$package; done

node_modules: package.json
	npm install --silent --engine-strict --no-package-lock --no-audit --no-fund
	touch $@
