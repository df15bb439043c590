/* A temporary folder in which a command leaves files for pavcore. The command may run as any user,
 * so what pavcore finds there is not trusted. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

/* Starts out zeroed. */
struct inbox {
    char *outer;  /* Others can pass through it, but not list it. */
    char *folder; /* Has a secret name. Anyone who knows that can write to it. */
    bool created;
};

/* Chooses the paths, and changes nothing. */
void inbox_plan(struct inbox *inbox, const char *purpose);
int32_t inbox_create(struct inbox *inbox, struct pav_instance *self);
/* A descriptor of a regular file in the folder, or -1 if there is none. */
int inbox_open(const struct inbox *inbox, const char *name);
/* Removes the folder with all that is in it, if it was created. */
void inbox_remove(struct inbox *inbox);
