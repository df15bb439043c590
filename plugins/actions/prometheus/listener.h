/* The socket that the option `listen` names. */
#pragma once

#include <netdb.h>
#include <pavcore/helpers.h>

struct listener {
    struct addrinfo *address;
    char *name; /* HOST:PORT, in numbers; set once it is open. */
    int fd;
};

int32_t listener_plan(struct listener *listener, struct pav_instance *self);
/* These two are for the main thread. */
int32_t listener_open(struct listener *listener, struct pav_instance *self);
void listener_clear(struct listener *listener);
