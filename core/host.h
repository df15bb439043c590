/* The table of services that plugins call. */
#pragma once

#include <pavcore/plugin.h>

extern const struct pav_host host;
