/* Finds tracefs, and the events in it. */
#include "tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/mount.h>
#include <unistd.h>

#define USUAL_ROOT "/sys/kernel/tracing"

const char *tracefs_root(GError **error)
{
    /* Unlike access and eaccess, this takes capabilities into account. */
    if (faccessat(AT_FDCWD, USUAL_ROOT "/events", R_OK | X_OK, AT_EACCESS) == 0)
        return USUAL_ROOT;
    /* EBUSY: someone else has just mounted it. */
    if (errno == ENOENT &&
        (mount("nodev", USUAL_ROOT, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0 ||
         errno == EBUSY))
        return USUAL_ROOT;

    int cause = errno;
    if (geteuid() != 0) {
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause),
                    "kernel events and function probes need root (%s: %s); run pavcore with sudo. "
                    "Without root, cpu-clock, page-faults and recordings (-i) still work",
                    USUAL_ROOT, g_strerror(cause));
        return NULL;
    }
    const char *remedy = "this kernel has no tracefs; it needs CONFIG_FTRACE";
    if (cause == EPERM || cause == EACCES)
        remedy = "in a container, add --cap-add SYS_ADMIN, or mount it from the host with "
                 "-v " USUAL_ROOT ":" USUAL_ROOT;
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "cannot use %s (%s): %s",
                USUAL_ROOT, g_strerror(cause), remedy);
    return NULL;
}

/* Without tracefs there is no list of the systems, and any other may be another source's. */
int32_t tracefs_refuse(struct pav_instance *self, const char *name, const GError *error)
{
    static const char *const surely_ours[] = {"func",         "return", "probes", "syscalls",
                                              "raw_syscalls", "sched",  "block",  NULL};
    g_autofree char *system = g_strndup(name, strcspn(name, ":"));
    bool is_ours = g_strv_contains(surely_ours, system) && !(self->run->flags & PAV_RUN_LISTING);
    return (is_ours ? pav_fail : pav_decline)(self, "%s", error->message);
}

/* The path of the format of "system:event"; NULL if that cannot be an event's name. */
static char *format_path(const char *root, const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, ":", 0);
    if (g_strv_length(parts) != 2 || strpbrk(name, "/.") || !*parts[0] || !*parts[1])
        return NULL;
    return g_build_filename(root, "events", parts[0], parts[1], "format", NULL);
}

GPtrArray *tracefs_match(const char *root, const char *pattern)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    bool spans_systems = !strchr(pattern, ':') && strchr(pattern, '*');
    g_autofree char *path = format_path(root, spans_systems ? "*:*" : pattern);
    glob_t found;
    if (!path || glob(path, 0, NULL, &found) != 0)
        return names;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autofree char *name = g_path_get_dirname(found.gl_pathv[i] + strlen(root) + 1);
        const char *event = g_strdelimit(name, "/", ':') + strlen("events:");
        if (pav_name_matches(pattern, event) && !g_str_has_prefix(event, "ftrace:"))
            g_ptr_array_add(names, g_strdup(event));
    }
    globfree(&found);
    return names;
}

struct tracepoint *tracefs_load(const char *root, const char *name)
{
    g_autofree char *path = format_path(root, name);
    g_autofree char *text = NULL;
    gsize length;
    if (!path || !g_file_get_contents(path, &text, &length, NULL))
        return NULL;
    g_autofree char *system = g_strndup(name, strcspn(name, ":"));
    return tracepoint_parse(system, text, length, false);
}

static const char *without_system(const char *name)
{
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

char *tracefs_suggest(const char *root, const char *name)
{
    g_autofree char *path = g_build_filename(root, "available_events", NULL);
    g_autofree char *list = NULL;
    if (!g_file_get_contents(path, &list, NULL, NULL))
        return NULL;
    g_autofree char *as_syscall = g_strconcat("syscalls:sys_enter_", without_system(name), NULL);
    struct pav_guess guess = {.word = name};
    char *rest = list;
    for (const char *event; (event = strsep(&rest, "\n"));) {
        if (g_str_equal(event, as_syscall) ||
            g_str_equal(without_system(event), without_system(name)))
            return g_strdup(event);
        pav_guess_offer(&guess, event);
    }
    return g_strdup(guess.best);
}
