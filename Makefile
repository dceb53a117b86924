# Each target first installs what it needs into .deps/. docs/reference/setup.md has the details.
BUILD ?= build
CMAKE_FLAGS ?=
CLANG ?= clang
export LLAMA_DIR

.PHONY: build program native dist bundle test-dist bench-dist \
    model vision-model test-codex test-gpu run install wheel test test-lock lock test-transformers test-llama-cpp test-vllm \
    test-browser test-sillytavern simulate sanitize soak fuzz neon lint format bench bench-speculation \
    bench-everyday bench-serve bench-growth bench-conversation bench-playground bench-phrases bench-python evaluate docs \
    check-conversion check-reproducible check-schemas check-sentences check-rules clean
.NOTPARALLEL:

build:
	@sh setup/build.sh "$(BUILD)" all $(CMAKE_FLAGS)

program:
	@QUIET=1 sh setup/build.sh "$(BUILD)" reins $(CMAKE_FLAGS)

model:
	@test -f .deps/models/default.gguf || { \
	    QUIET=1 sh setup/build.sh "$(BUILD)" reins-fetch $(CMAKE_FLAGS) && sh setup/model.sh "$(BUILD)"; }

run: program model
	@sh examples/demo.sh "$(BUILD)/reins"

native:
	@sh setup/native.sh $(NATIVE_FLAGS)
	@QUIET=1 sh setup/build.sh "$(BUILD)" reins $(CMAKE_FLAGS)

# On Debian's libllama, which has code for each kind of CPU.
dist: debian-bundle
	@sh setup/archive.sh "$(BUILD)-debian/bundle" dist

bundle: program
	@sh setup/bundle.sh "$(BUILD)/reins" "$(BUILD)/bundle"

test-dist: dist model
	@sh setup/venv.sh venv
	.deps/venv/bin/python -m pytest tests/dist

bench-dist: dist model
	@sh setup/venv.sh venv
	@PYTHONPATH=tools .deps/venv/bin/python tools/serving/bench.py --reins tests/dist/archived-reins.sh \
	    --server tests/dist/debian-llama-server.sh $(BENCH_FLAGS)

install: build
	sh setup/cmake.sh cmake --install "$(BUILD)" $(if $(PREFIX),--prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))")

# If the hub refuses it, its one test is skipped.
vision-model: build
	@sh setup/convert.sh "$(BUILD)" HuggingFaceTB/SmolVLM-256M-Instruct || test $$? -eq 2

test: build model vision-model
	@sh setup/venv.sh venv
	sh setup/cmake.sh ctest --test-dir "$(BUILD)" --output-on-failure --parallel 2
	REINS_BUILD="$$(cd "$(BUILD)" && pwd)" && export REINS_BUILD && \
	    REINS="$$REINS_BUILD/reins" .deps/venv/bin/python -m pytest tests/cli
	sh setup/python.sh test
	REINS_BUILD="$(BUILD)" .deps/venv/bin/python -m pytest tests/lock

test-lock: build wheel
	@sh setup/venv.sh venv
	REINS_BUILD="$(BUILD)" .deps/venv/bin/python -m pytest tests/lock

lock: build wheel
	@sh setup/venv.sh venv
	REINS_BUILD="$(BUILD)" PYTHONPATH=tests/cli .deps/venv/bin/python tests/lock/record.py $(RELEASE)

test-transformers test-llama-cpp test-vllm: model
	sh setup/python.sh $(@:test-%=%)

wheel:
	@sh setup/python.sh wheel

test-browser: build model
	@sh setup/venv.sh venv
	CHROMIUM="$$(sh setup/browser.sh)" && export CHROMIUM && \
	    REINS="$(BUILD)/reins" .deps/browser/bin/python -m pytest tests/browser/test_playground*.py

# ggml leaves out a software Vulkan device, such as Mesa's lavapipe, unless it is named. Without
# half precision, a GPU's logits can be held to the same tolerance as the CPU's.
test-gpu: build
	@sh setup/venv.sh venv
	GGML_VK_DISABLE_F16=1 GGML_VK_VISIBLE_DEVICES=$${GGML_VK_VISIBLE_DEVICES:-0} REINS_BUILD="$$(cd "$(BUILD)" && pwd)" \
	    REINS="$(BUILD)/reins" .deps/venv/bin/python -m pytest tests/cli/gpu_checks.py

test-codex: build
	@sh setup/venv.sh venv
	@sh setup/npm.sh codex @openai/codex@0.177.3
	REINS_BUILD="$$(cd "$(BUILD)" && pwd)" .deps/venv/bin/python -m pytest tests/agents

test-sillytavern: build model
	@sh setup/npm.sh sillytavern sillytavern@1.19.0
	CHROMIUM="$$(sh setup/browser.sh)" && export CHROMIUM && \
	    REINS="$(BUILD)/reins" .deps/browser/bin/python -m pytest tests/browser/test_sillytavern.py

# Any other target on Debian's libllama, as in `make debian-test` or `make debian-bench-serve`.
debian-%:
	@sh setup/debian.sh make BUILD="$(BUILD)-debian" $*

simulate:
	@sh setup/build.sh "$(BUILD)" simulator $(CMAKE_FLAGS)
	@sh tests/simulator/run.sh "$(BUILD)"

sanitize:
	@sh setup/build.sh "$(BUILD)-sanitize" all -DREINS_SANITIZE=ON -DREINS_PROGRAM=OFF $(CMAKE_FLAGS)
	sh setup/cmake.sh ctest --test-dir "$(BUILD)-sanitize" --output-on-failure --parallel 2

soak:
	@sh setup/build.sh "$(BUILD)-threads" scripted_server -DREINS_SANITIZE_THREADS=ON $(CMAKE_FLAGS)
	@sh setup/venv.sh venv
	REINS_BUILD="$$(cd "$(BUILD)-threads" && pwd)" .deps/venv/bin/python -m pytest tests/cli/test_server_soak.py

fuzz:
	@sh setup/build.sh "$(BUILD)-fuzz" fuzzer -DCMAKE_C_COMPILER=$(CLANG) -DREINS_FUZZ=ON -DREINS_SANITIZE=ON $(CMAKE_FLAGS)
	@sh tests/fuzz/run.sh "$(BUILD)-fuzz"

neon: build
	sh tests/neon/run.sh "$(BUILD)"

lint:
	@sh setup/build.sh "$(BUILD)" reins_rust $(CMAKE_FLAGS)
	@sh setup/lint.sh check "$(BUILD)"

format:
	@sh setup/lint.sh format

bench: build model
	@sh setup/venv.sh venv
	@.deps/venv/bin/python setup/prose.py > "$(BUILD)/prose.txt"
	@"$(BUILD)/reins" bench --prose "$(BUILD)/prose.txt" $(BENCH_FLAGS)

bench-speculation: build model
	@sh setup/venv.sh venv
	@PYTHONPATH=tools .deps/venv/bin/python tools/speculation/bench.py --reins "$(BUILD)/reins" $(BENCH_FLAGS)

bench-everyday: build model
	@sh setup/venv.sh venv
	@PYTHONPATH=tools .deps/venv/bin/python tools/speculation/everyday.py --reins "$(BUILD)/reins" $(BENCH_FLAGS)

bench-serve: build model
	@sh setup/venv.sh venv
	@PYTHONPATH=tools .deps/venv/bin/python tools/serving/bench.py --reins "$(BUILD)/reins" $(BENCH_FLAGS)

bench-growth: build model
	@sh setup/venv.sh venv
	@PYTHONPATH=tools .deps/venv/bin/python tools/serving/growth.py --reins "$(BUILD)/reins" $(BENCH_FLAGS)

bench-conversation: build model
	@sh setup/venv.sh venv
	@PYTHONPATH=tools .deps/venv/bin/python tools/conversation/bench.py --reins "$(BUILD)/reins" $(BENCH_FLAGS)

check-reproducible: build model
	@sh setup/venv.sh venv
	@PYTHONPATH=tools .deps/venv/bin/python tools/reproducible/check.py --reins "$(BUILD)/reins" $(BENCH_FLAGS)

check-schemas: build
	@sh setup/venv.sh venv
	@REINS_BUILD="$(BUILD)" PYTHONPATH=tests/cli .deps/venv/bin/python tools/schemas/check.py $(BENCH_FLAGS)

check-sentences: build
	@sh setup/venv.sh venv
	@.deps/venv/bin/python tools/sentences/check.py --program "$(BUILD)/reins-sentences" $(BENCH_FLAGS)

check-rules: build model
	@sh setup/venv.sh venv
	@PYTHONPATH=tools .deps/venv/bin/python tools/rules/check.py --reins "$(BUILD)/reins" $(BENCH_FLAGS)

bench-playground: build
	@sh setup/venv.sh venv
	@CHROMIUM="$$(sh setup/browser.sh)" && export CHROMIUM && PYTHONPATH=tools \
	    .deps/browser/bin/python tools/playground/bench.py --reins "$(BUILD)/reins" $(BENCH_FLAGS)

bench-phrases: build
	@sh setup/venv.sh venv
	@PYTHONPATH=tools .deps/venv/bin/python tools/phrases/bench.py --reins "$(BUILD)/reins" $(BENCH_FLAGS)

bench-python:
	@sh setup/python.sh bench $(BENCH_FLAGS)

evaluate: build model
	@sh setup/venv.sh evaluation
	@PYTHONPATH=tools .deps/evaluation/bin/python tools/evaluation/evaluate.py --reins "$(BUILD)/reins" \
	    --out "$(BUILD)/evaluation" $(BENCH_FLAGS)

docs: build
	"$(BUILD)/reins-reference" > "$(BUILD)/options.md"
	mv "$(BUILD)/options.md" docs/options.md

check-conversion:
	@sh setup/build.sh "$(BUILD)" reins-logits $(CMAKE_FLAGS)
	@sh setup/check_conversion.sh "$(BUILD)"

clean:
	rm -rf "$(BUILD)" "$(BUILD)-sanitize" "$(BUILD)-threads" "$(BUILD)-fuzz" "$(BUILD)-debian" \
	    build-python dist
