/* The instructions that the kernel cannot step over for a probe. Some it refuses, with no word if
 * the file is mapped later. Others it takes for something else, which corrupts the program. */
#pragma once

#include "common/probes/probe.h"

/* `code` is for this processor, and may go on beyond the instruction. */
bool instruction_takes_probe(const uint8_t *code, size_t size);
/* Marks the places that are at such an instruction, and adds a warning. False if no call could be
 * seen without them. */
bool probe_leave_out_unsafe(struct probe *probe, GError **error);
