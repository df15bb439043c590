/* libFuzzer's interface. $FUZZ_TARGET names the parser, and the working directory is scratch. */
#pragma once

#include <stddef.h>
#include <stdint.h>

__attribute__((visibility("default"))) int LLVMFuzzerInitialize(int *argc, char ***argv);
__attribute__((visibility("default"))) int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void fuzz_baseline(const char *path);
void fuzz_debug_info(const char *path);
void fuzz_interpreters(const char *path);
void fuzz_count_baseline(const char *path);
void fuzz_dotnet_unwind(const char *path);
void fuzz_hotspot(const char *path);
void fuzz_receiver(const char *path);
void fuzz_span_merge(const char *path);
void fuzz_usdt(const char *path);
