/* Where each instruction of a function came from, by the binary's DWARF. Code that was inlined from
 * the system's headers is given the place of its call. */
#pragma once

#include "common/symbols/binary.h"
#include "recording.h"

struct source_map;

struct source_map *source_map_new(struct binary *binary, struct locations *locations);
/* Takes NULL. */
void source_map_free(struct source_map *map);

struct source_point {
    uint64_t address;
    uint32_t location; /* The rest is filled in. */
    bool is_foreign;   /* All of its inline chain is from the system's headers. */
};

/* `points` lie in the function, by rising address. Adds their struct mark to `marks`, unless that
 * is NULL. False if there is no debug information for it, which leaves only the function's name. */
bool source_map_locate(struct source_map *map, const struct function *function,
                       struct source_point *points, size_t n_points, GArray *marks);
/* Adds the text of each function that was met, if its file is no newer than the binary. */
void source_map_hash_texts(const struct source_map *map, struct recording *recording);

/* A new name as findings give it: demangled, and with no parameters, type arguments or suffix. */
char *source_function_name(const char *symbol);
