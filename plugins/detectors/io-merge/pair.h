/* The event `io:pair`. */
#pragma once

#include "accesses.h"

/* A call as the detector takes it from a batch. */
struct call {
    struct touch touch;
    const struct pav_event *event;
    int64_t time;
    int64_t pid;
    int64_t tid;
    const struct pav_value *file;
    const struct pav_value *host;
};

/* Returns as host->declare. */
const struct pav_event *pair_declare(struct pav_instance *self);
/* The first call is the access's latest transfer. */
void pair_write(struct pav_writer *writer, const struct pav_event *event,
                const struct access *access, const struct call *second, enum reason reason);
