/* Where requests go, and the secrets that go with them. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

struct destination {
    char *url;
    char *server;       /* The part of the URL that may be shown. */
    GPtrArray *headers; /* Ends with NULL. */
    GPtrArray *secrets;
};

/* Reads and checks the options; NULL if they are wrong. `path` is for a URL that has none. */
struct destination *destination_new(struct pav_instance *self, const char *path);
/* Takes NULL. */
void destination_free(struct destination *destination);
/* Strikes the secrets out of what a server has answered. */
void destination_hide_secrets(const struct destination *destination, GString *text);
