/* Where points go, and the credentials that go with them. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

struct endpoint {
    struct pav_instance *self;
    char *write_url;  /* Holds no secret. */
    char *create_url; /* NULL unless a missing database is to be created. */
};

struct credentials {
    char *header; /* NULL if there are none. */
    char *secret;
};

/* Reads and checks the options. */
int32_t endpoint_init(struct endpoint *endpoint, struct pav_instance *self);
void endpoint_clear(struct endpoint *endpoint);

/* Reads the token or password afresh, so that its file can be replaced during a run. Returns NULL,
 * or what is wrong, to g_free. Any thread may call it. */
char *credentials_read(struct credentials *credentials, struct pav_instance *self);
/* Strikes them out of a text that is about to be shown. */
void credentials_hide(const struct credentials *credentials, GString *text);
void credentials_clear(struct credentials *credentials);
