/* The HTTP side of the receiver. libiotrace kills its program if a connection closes and blocks it
 * if one is not read, so this server never closes first and reads whether or not it can reply. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct server_client {
    void *context;
    /* The body of a request that was accepted. It ends with a NUL, and may be rewritten. */
    void (*take)(void *context, char *body, size_t length);
    /* A request that was not, for a static reason. */
    void (*refuse)(void *context, const char *reason);
};

struct server;

/* Listens on PORT, HOST:PORT or [IPV6]:PORT; the host defaults to 127.0.0.1. `token` may be NULL,
 * and otherwise has to outlive the server. */
struct server *server_new(const char *address, const char *token, GError **error);
void server_free(struct server *server);
/* Whether the address is well formed. */
bool server_check_address(const char *address, GError **error);
const char *server_host(const struct server *server);
const char *server_port(const struct server *server);

/* Blocks for up to `timeout_ms` and serves what has come. Returns whether anything had. */
bool server_serve(struct server *server, const struct server_client *client, int timeout_ms);
/* Stops listening, and leaves the open connections to a process that discards what they send until
 * they close. Returns how many there are. */
unsigned server_abandon(struct server *server);
