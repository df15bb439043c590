/* Which managed method lies at which address in one process, and stacks that are named by it.
 * Counted, and safe to use from any thread. */
#pragma once

#include "runtime-events.h"

struct dotnet_methods;

/* A way to learn of more methods when a stack has an unknown address. */
struct dotnet_method_finder {
    /* Adds the methods that existed at `time`, if it can. May block; calls never overlap. */
    void (*find)(void *context, struct dotnet_methods *methods, int64_t time);
    GDestroyNotify free;
    void *context;
};

/* `finder` may be NULL. */
struct dotnet_methods *dotnet_methods_new(const struct dotnet_method_finder *finder);
void dotnet_methods_unref(struct dotnet_methods *methods);

static inline bool dotnet_use_names_code(enum dotnet_use use)
{
    return use >= DOTNET_USE_METHOD_LOAD && use <= DOTNET_USE_MODULE;
}

/* Takes in a method or module event, in any order. */
void dotnet_methods_learn(struct dotnet_methods *methods, enum dotnet_use use, int64_t time,
                          const uint8_t *payload, size_t size);

/* Its texts live as long as the table. */
struct dotnet_method {
    uint64_t id; /* The address of its MethodDesc. */
    uint64_t start;
    const char *name;
    const char *module; /* May be NULL. */
    bool is_dynamic;    /* It can be freed, and its address used again. */
};

/* Which method was at the address at that time. It never asks the finder. */
bool dotnet_methods_find(struct dotnet_methods *methods, uint64_t address, int64_t time,
                         struct dotnet_method *found);

/* Copies `size` bytes of addresses, innermost first, which were captured at `time`. */
struct pav_stack *dotnet_methods_stack(struct dotnet_methods *methods, int64_t time,
                                       const uint8_t *addresses, size_t size, size_t pointer_size);
