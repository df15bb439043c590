/* DWARF's types, as far as probes need them. */
#pragma once

#include <elfutils/libdw.h>

#include "common/symbols/binary.h"

#define MAX_TYPE_DEPTH 16

/* Its type, less typedefs and qualifiers. False for void. */
bool die_plain_type(Dwarf_Die *die, Dwarf_Die *type);
/* 0 if it lacks the attribute. */
Dwarf_Word die_number(Dwarf_Die *die, unsigned name);
/* The type of a parameter, a member or, for its result, a function. */
struct parameter die_describe(Dwarf_Die *die);

bool type_is_pointer(Dwarf_Die *type);
bool type_is_record(Dwarf_Die *type);
bool type_is_float(Dwarf_Die *type);
bool type_is_integer(Dwarf_Die *type);
