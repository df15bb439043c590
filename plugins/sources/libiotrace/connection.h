/* One client of the server. */
#pragma once

#include "server.h"

#include <http_parser.h>

struct connection {
    int fd;
    const char *token;
    const struct server_client *client;
    bool ended;     /* The client has sent all that it will. */
    uint32_t polls; /* What the server waits for on its behalf. */

    http_parser parser;
    bool astray; /* What it sent was not HTTP; the next request line is being looked for. */
    GString *header;
    bool in_value;
    bool authorised;
    GString *body;
    bool too_large;

    GByteArray *replies; /* One byte for each that is owed, */
    size_t n_replied;    /* less these. */
    GString *output;
};

/* Takes over the socket, which must not block. */
struct connection *connection_new(int fd, const char *token);
void connection_free(struct connection *connection);
/* Reads once, and sends as many replies as the socket takes. */
void connection_serve(struct connection *connection, const struct server_client *client);
bool connection_owes_replies(const struct connection *connection);
