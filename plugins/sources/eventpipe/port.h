/* A diagnostic port: a socket that every runtime under the command connects to as it starts, and
 * then waits on before it runs any code. That gives the time to start a session. */
#pragma once

#include <pavcore/helpers.h>

struct port;

/* Listens, and puts the port into the command's environment. Only in `start`. NULL on failure,
 * with the reason given to pav_fail. */
struct port *port_open(struct pav_instance *self);
/* Takes NULL. */
void port_close(struct port *port);

/* Sees to it that no runtime waits for ever once pavcore has gone; see standin.h. */
void port_appoint_standin(struct port *port);
/* Readable when a runtime has connected. */
int port_fd(const struct port *port);
/* Calls `attach` for a runtime that has newly connected, if any, and then lets it run. */
void port_serve(struct port *port, void (*attach)(void *context, int pid), void *context);
