/* The core's tests run on the plugins `numbers` and `observer`. */
#pragma once

#include "harness.h"

#define TEST_PLUGINS "--plugin-dir", build_path("tests/e2e")
#define run_core(...) run_pavcore(TEST_PLUGINS, __VA_ARGS__)
#define start_core(...) start_pavcore(TEST_PLUGINS, __VA_ARGS__)
#define run_pipeline(text, ...) run_core("-c", write_file("p.yaml", text), ##__VA_ARGS__)
