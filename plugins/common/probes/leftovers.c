#include "common/probes/leftovers.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/tracepoints/tracefs.h"

#define PREFIX "pavcore_"

/* It ends the name of an owner, whose pid means nothing in another pid namespace. */
static char *namespace_mark(void)
{
    struct stat status = {0};
    stat("/proc/self/ns/pid", &status);
    return g_strdup_printf("n%08x", (unsigned)status.st_ino);
}

/* The start time tells a process from a later one with its pid. NULL if it has ended. */
static char *owner_of(long pid)
{
    enum { STATE = 0, START_TIME = 19 };
    g_autofree char *path = g_strdup_printf("/proc/%ld/stat", pid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || !strrchr(text, ')'))
        return NULL;
    g_auto(GStrv) fields = g_strsplit(g_strchug(strrchr(text, ')') + 1), " ", 0);
    if (g_strv_length(fields) <= START_TIME || g_str_equal(fields[STATE], "Z"))
        return NULL;
    return g_strdup_printf(PREFIX "%ld_%s", pid, fields[START_TIME]);
}

char *leftovers_owner(void)
{
    g_autofree char *owner = owner_of(getpid()), *mark = namespace_mark();
    return owner ? g_strconcat(owner, mark, NULL)
                 : g_strdup_printf(PREFIX "%d_0%s", getpid(), mark);
}

bool leftovers_owner_runs(int pid)
{
    g_autofree char *owner = owner_of(pid);
    return owner;
}

/* The kernel protects only what is in use, and a run that is starting has yet to open its probes.
 */
static bool is_young_stranger(const char *name)
{
    enum { YOUTH = 600 }; /* seconds */
    const char *start = strchr(name + strlen(PREFIX), '_');
    char *rest = NULL;
    int64_t ticks = start ? g_ascii_strtoll(start + 1, &rest, 10) : 0;
    g_autofree char *mark = namespace_mark();
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return rest && *rest == 'n' && !g_str_has_prefix(rest, mark) &&
           now.tv_sec - ticks / sysconf(_SC_CLK_TCK) < YOUTH;
}

static bool is_abandoned(const char *name)
{
    if (!g_str_has_prefix(name, PREFIX) || !g_ascii_isdigit(name[strlen(PREFIX)]) ||
        is_young_stranger(name))
        return false;
    g_autofree char *owner = owner_of((long)g_ascii_strtoll(name + strlen(PREFIX), NULL, 10));
    return !owner || !g_str_has_prefix(name, owner);
}

bool uprobe_command(const char *tracefs, const char *command)
{
    g_autofree char *path = g_build_filename(tracefs, "uprobe_events", NULL);
    /* Opening it with O_TRUNC would remove everybody's probes. */
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool written = write(fd, command, strlen(command)) >= 0;
    int cause = errno;
    close(fd);
    errno = cause;
    return written;
}

static void sweep_instances(const char *tracefs)
{
    g_autofree char *folder = g_build_filename(tracefs, "instances", NULL);
    g_autoptr(GDir) instances = g_dir_open(folder, 0, NULL);
    for (const char *name; instances && (name = g_dir_read_name(instances));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (is_abandoned(name))
            rmdir(path);
    }
}

static void sweep_probes(const char *tracefs)
{
    g_autofree char *path = g_build_filename(tracefs, "uprobe_events", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    /* Each line starts with p:GROUP/EVENT, and an event's lines follow each other. */
    const char *previous = "";
    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n")) && strchr(line, ':');) {
        const char *event = strchr(strsep(&line, " "), ':');
        if (event && !g_str_equal(event, previous) && is_abandoned(event + 1)) {
            g_autofree char *command = g_strconcat("-", event, NULL);
            uprobe_command(tracefs, command);
        }
        previous = event ? event : "";
    }
}

void leftovers_sweep(void)
{
    const char *tracefs = tracefs_root(NULL);
    if (!tracefs)
        return;
    sweep_instances(tracefs);
    sweep_probes(tracefs);
}
