#include "procfs.h"

#include <pavcore/helpers.h>

#include <time.h>
#include <unistd.h>

char *procfs_read(int pid, const char *file, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file);
    char *text = NULL;
    return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

uint64_t procfs_stat(int pid, enum procfs_field field)
{
    g_autofree char *text = procfs_read(pid, "stat", NULL);
    /* Field 2 is the name in brackets, which may hold spaces and brackets itself. */
    const char *at = text ? strrchr(text, ')') : NULL;
    for (unsigned number = 2; at && number < field; number++)
        at = strchr(at + 1, ' ');
    return at ? g_ascii_strtoull(at, NULL, 10) : 0;
}

int64_t procfs_age(int pid)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    int64_t tick = PAV_SECOND / sysconf(_SC_CLK_TCK);
    int64_t start = (int64_t)procfs_stat(pid, PROCFS_START_TIME) * tick;
    return now.tv_sec * PAV_SECOND + now.tv_nsec - start;
}

int procfs_inner_pid(int pid)
{
    g_autofree char *text = procfs_read(pid, "status", NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, "NSpid:\t"))
            return (int)g_ascii_strtoll(strrchr(*line, '\t'), NULL, 10);
    return pid;
}

char *procfs_variable(int pid, const char *name)
{
    size_t size = 0;
    g_autofree char *text = procfs_read(pid, "environ", &size);
    size_t length = strlen(name);
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        if (strncmp(text + at, name, length) == 0 && text[at + length] == '=')
            return g_strdup(text + at + length + 1);
    return NULL;
}

char *procfs_command_line(int pid)
{
    size_t size = 0;
    g_autofree char *text = procfs_read(pid, "cmdline", &size);
    GString *line = g_string_new(NULL);
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        g_string_append_printf(line, "\"%s\" ", text + at);
    return g_string_free(line, false);
}
