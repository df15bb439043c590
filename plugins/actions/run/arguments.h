/* A command's arguments, with the values of a finding put in place of each {NAME}. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

bool argument_has_placeholder(const char *argument);
/* Returns NULL if a value is missing or unsafe, and sets `*problem`, to g_free. */
GStrv arguments_fill_in(char *const *arguments, const struct pav_finding *finding, char **problem);
