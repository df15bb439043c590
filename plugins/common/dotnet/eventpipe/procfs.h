/* What /proc says about a process. Each gives NULL or 0 if it cannot be read. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum procfs_field { PROCFS_PARENT = 4, PROCFS_START_TIME = 22 };

uint64_t procfs_stat(int pid, enum procfs_field field);
/* Nanoseconds since the process was forked. */
int64_t procfs_age(int pid);
/* Its pid in its own namespace. */
int procfs_inner_pid(int pid);

/* The rest return text to g_free. */
char *procfs_read(int pid, const char *file, size_t *size);
/* A variable of the environment that it started with. */
char *procfs_variable(int pid, const char *name);
/* Each argument in double quotes. */
char *procfs_command_line(int pid);
