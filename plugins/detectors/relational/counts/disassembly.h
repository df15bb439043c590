/* What is left of a function's code when addresses, registers and padding are ignored. */
#pragma once

#include "common/symbols/binary.h"
#include "recording.h"

struct decoded {
    uint64_t address;
    uint32_t ordinal; /* Padding has that of the instruction after it. */
    uint32_t constant;
    uint32_t flags; /* These three are as in struct instruction. */
    bool is_padding;
    bool falls_through;
    const char *import; /* The symbol in another binary that it calls, or NULL. */
};

struct disassembly {
    GArray *instructions; /* Of struct decoded. */
    uint32_t shape;
    bool is_exact; /* There were no unknown bytes. */
};

struct disassembler;

/* NULL if the binary's processor is unknown. */
struct disassembler *disassembler_new(struct binary *binary);
/* Takes NULL. */
void disassembler_free(struct disassembler *disassembler);
/* The caller frees the instructions. */
struct disassembly disassemble(struct disassembler *disassembler, const struct function *function);

/* The length of a symbol without its version, or a suffix that the compiler added. */
size_t symbol_stem_length(const struct function *function);
