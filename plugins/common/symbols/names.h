/* Function names as people write them, and the patterns that pick them out. */
#pragma once

#include <stdbool.h>

/* A new string: the symbol demangled, with no version, ABI tag or clone suffix. C++ names have
 * their parameter list only on request. */
char *symbol_name(const char *symbol, bool with_parameters);
/* Whether the symbol has such a clone suffix: ".cold" is found in "parse.isra.0.cold.2". */
bool symbol_has_suffix(const char *symbol, const char *suffix);

/* Removes each "[abi:TAG]" in place. */
void name_strip_abi_tags(char *name);
/* A new string with no template or type arguments: "app::Cart::add" for "app::Cart<int>::add<char>"
 * and for Rust's "<app::Cart<u8>>::add::<u8>". */
char *name_without_type_arguments(const char *name);
/* A new glob for pav_name_matches, or NULL if the pattern has no wildcard. Those that are part of a
 * name, as in "operator*", "operator[]" and Go's "(*T)", stand for themselves. */
char *name_as_glob(const char *pattern);
