/* One connection to a web server, for one thread. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>
#include <stdatomic.h>

/* The options that a plugin has to have for this. */
#define HTTP_OPTIONS                                                                               \
    PAV_OPTION(.name = "timeout", .type = PAV_OPTION_DURATION, .fallback = "10s",                  \
               .minimum = "1ms", .maximum = "1d", .help = "How long a request may take"),          \
        PAV_OPTION(.name = "ca-file", .type = PAV_OPTION_TEXT,                                     \
                   .help = "The certificates that vouch for the server, instead of the system's"), \
        PAV_OPTION(.name = "cert-file", .type = PAV_OPTION_TEXT, .help = "A client certificate"),  \
        PAV_OPTION(.name = "key-file", .type = PAV_OPTION_TEXT, .help = "Its private key")

/* It lasts until the next post. */
struct http_reply {
    long status;         /* 0 if there was no answer; */
    const char *failure; /* this then says why, */
    bool is_hopeless;    /* and this that someone has to mend a setting first. */
    GString *body;       /* Its first few kilobytes. */
    const char *type;    /* May be NULL. */
    int64_t retry_after; /* What the server asked for, in nanoseconds, or 0. */
};

/* Checks that the files in those options can be read. */
int32_t http_check_options(struct pav_instance *self);
/* NULL unless it is an http or https URL with a host. */
GUri *http_parse_url(const char *url);

/* These two go into a plugin's `start` and `destroy`, the second only if the first succeeded. */
int32_t http_start(struct pav_instance *self);
void http_end(void);

/* Setting `cancelled` ends a post within a second. */
struct http *http_new(struct pav_instance *self, const atomic_bool *cancelled);
void http_free(struct http *http);
/* Blocks for up to the option `timeout`, and follows no redirect. `headers` ends with NULL. */
struct http_reply http_post(struct http *http, const char *url, const char *const *headers,
                            const void *data, size_t length);
