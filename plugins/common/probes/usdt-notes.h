/* The static probes that <sys/sdt.h> describes in a binary's section .note.stapsdt. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/symbols/arch.h"

#define USDT_MAX_ARGUMENTS 12

/* One place in the code. Its text points into the section. */
struct usdt_site {
    const char *provider;
    const char *name;
    const char *arguments; /* "-4@%esi 8@16(%rbx)" */
    uint64_t address;
    uint64_t semaphore; /* The address of the counter that turns the probe on; or 0. */
};

/* A new array of struct usdt_site. `base` is the address of the section .stapsdt.base, or 0. */
GArray *usdt_read_notes(const uint8_t *notes, size_t size, uint64_t base);

enum operand_kind { OPERAND_UNREADABLE, OPERAND_CONSTANT, OPERAND_REGISTER, OPERAND_MEMORY };

/* Where an argument is. */
struct operand {
    enum operand_kind kind;
    uint8_t size;
    bool is_signed;
    bool is_float;
    uint8_t base;   /* A register's DWARF number. */
    int64_t number; /* The constant, or the distance from the base or the symbol. */
    char *symbol;   /* If not NULL, the variable that stands in for the base. */
};

/* A new array of struct operand, one for each of a site's arguments. */
GArray *usdt_read_operands(const char *arguments, const struct arch *arch);
