/* The names and line tables of Java methods, by the address of their `Method`. */
#pragma once

#include "stacks/runtimes/hotspot/unloads.h"

struct moment {
    int64_t time;
    uint64_t unloads; /* May be UNLOADS_UNKNOWN. */
};

/* Counted with g_rc_box. */
struct java_method {
    uint64_t address;
    char *name;     /* "java.io.FileOutputStream.write" */
    char *file;     /* May be NULL. */
    bool is_hidden; /* Glue for lambdas and method handles, which Java's own traces leave out. */
    uint64_t bytecode;
    uint32_t bytecode_size; /* 0 if it is native. */
    GArray *lines;
    uint64_t first_unloads; /* When it was first read. */
    struct moment last_read;
};

struct java_methods {
    struct vm *vm;
    struct unloads unloads;
    GHashTable *by_address;
    size_t weight;
};

void java_methods_init(struct java_methods *methods, struct vm *vm);
void java_methods_clear(struct java_methods *methods);

/* The method that is at the address, read again if it may have changed between its last reading and
 * `since`, and if the process is still there. Returns a reference, or NULL. */
struct java_method *java_methods_get(struct java_methods *methods, uint64_t address,
                                     struct moment since);
/* False if the method may have taken the place of another since that moment. */
bool java_method_existed(const struct java_method *method, struct moment moment);
/* Takes NULL. */
void java_method_unref(struct java_method *method);

/* The line of a bytecode index; 0 if unknown. */
uint32_t java_method_line(const struct java_method *method, uint32_t index);
