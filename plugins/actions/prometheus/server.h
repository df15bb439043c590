/* Serves one page, on a thread of its own that never waits for a client. */
#pragma once

#include <glib.h>

typedef void (*page_writer)(void *context, GString *out);

/* Borrows the listening socket. NULL if it cannot start. */
struct server *server_start(int fd, page_writer write_page, void *context);
void server_stop(struct server *server);
