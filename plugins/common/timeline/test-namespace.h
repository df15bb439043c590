/* For the suites that record a timeline. */
#pragma once

#include <glib.h>

#include <unistd.h>

/* A timeline names whoever takes a CPU from the target, unless that is outside of pavcore's pid
 * namespace. So a suite starts itself again in one of its own, and sees only its own programs. */
static inline void enter_pid_namespace(char **argv)
{
    static const char *const wrapper[] = {"unshare",         "--pid", "--mount-proc",
                                          "--kill-child",    "sh",    "-c",
                                          "\"$@\"; exit $?", "sh",    NULL};
    if (geteuid() != 0 || getppid() == 1)
        return;
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_addv(command, (const char **)wrapper);
    g_strv_builder_addv(command, (const char **)argv);
    execvp(wrapper[0], g_strv_builder_end(command));
    g_error("cannot run %s", wrapper[0]);
}
