/* A small process that answers a diagnostic port after pavcore has ended or been killed.
 *
 * Whatever the command starts inherits the port, and a runtime that finds nobody there waits for
 * ever. The stand-in lets each one run. When no process has the port in its environment any more,
 * it removes the socket and exits. */
#pragma once

#define PORTS_VARIABLE "DOTNET_DiagnosticPorts"

/* Returns a descriptor, or -1 with errno set. The stand-in takes over when that is closed. */
int standin_start(int listener, const char *folder, const char *path);
