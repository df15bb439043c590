/* One CPU's trace buffer, read a page at a time. */
#pragma once

#include "common/ftrace/page.h"
#include "instance.h"

struct buffer {
    struct lane lane;
    const struct instance *instance;
    int fd;
    uint8_t *bytes;
    size_t page_size;
    struct page page;
    uint64_t lost; /* As far as it has been reported. */
};

/* A new array with a struct buffer for each CPU. */
GPtrArray *buffers_open(const struct instance *instance, GError **error);
/* The records that have been lost since the last were reported. */
uint64_t buffer_take_lost(struct buffer *buffer);
