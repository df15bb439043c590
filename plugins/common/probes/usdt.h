/* usdt:PROVIDER:NAME: the static probes that a program's authors have put into it. */
#pragma once

#include "common/probes/probe.h"
#include "common/probes/program.h"

/* A new list of new probes: one or, if it `is_listing`, one for each static probe. As
 * resolver_find. */
GPtrArray *usdt_find(struct program *program, const char *name, bool is_listing, GError **error);
