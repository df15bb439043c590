#include "common/probes/define.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/probes/guard.h"
#include "common/probes/leftovers.h"
#include "common/tracepoints/tracefs.h"

#define REMOVAL_ATTEMPTS 50
#define REMOVAL_PAUSE_US 10000

static char *make_kernel_name(const struct probe *probe)
{
    g_autofree char *owner = leftovers_owner();
    g_autofree char *event = g_strndup(probe->tracepoint->name, 40);
    g_strcanon(event, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    /* The number keeps apart names that now look alike, and the probes of two sources. */
    return g_strdup_printf("%s/%s_%08x", owner, event, g_random_int());
}

static bool define_place(const struct probe *probe, const struct place *place, const char *tracefs)
{
    /* By now, the path might lead to another file than the one that is guarded. */
    g_autoptr(GString) command = g_string_new(NULL);
    g_string_printf(command, "%c:%s /proc/self/fd/%d:%#" PRIx64, probe->on_return ? 'r' : 'p',
                    probe->kernel_name, place->guarded->fd, place->offset);
    if (place->semaphore)
        g_string_append_printf(command, "(%#" PRIx64 ")", place->semaphore);
    for (guint i = 0; i < place->fetches->len && !probe->is_bare; i++) {
        if (i < probe->tracepoint->n_fields && !probe->tracepoint->fields[i].n_pointers &&
            !probe->tracepoint->fields[i].pointee.pointer)
            g_string_append_printf(command, " %s=", probe->tracepoint->fields[i].declared.name);
        else
            g_string_append_printf(command, " __private%u=", i);
        g_string_append_printf(command, "%s:%s", (char *)place->fetches->pdata[i],
                               (char *)probe->types->pdata[i]);
    }
    return uprobe_command(tracefs, command->str);
}

bool kernel_is_at_least(const char *version)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, version) >= 0;
}

static const char *remedy_for(int cause, const char *tracefs)
{
    g_autofree char *path = g_build_filename(tracefs, "uprobe_events", NULL);
    if (faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) != 0 && errno == ENOENT)
        return "this kernel was built without CONFIG_UPROBE_EVENTS";
    if (!kernel_is_at_least("5.4"))
        return "function probes need Linux 5.4 or later";
    if (cause == EACCES || cause == EPERM || cause == EROFS)
        return "function probes need root (or CAP_DAC_OVERRIDE), a writable tracefs and a kernel "
               "that is not locked down";
    return "tracefs's error_log has the kernel's reason";
}

bool probe_define(struct probe *probe, const char *tracefs, GError **error)
{
    probe->kernel_name = make_kernel_name(probe);
    for (guint i = 0; i < probe->places->len; i++) {
        const struct place *place = probe_place(probe, i);
        if (!place->guarded || define_place(probe, place, tracefs))
            continue;
        int cause = errno;
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause),
                    "cannot put a probe at %s:%#" PRIx64 " (%s): %s", place->file->origin,
                    place->offset, g_strerror(cause), remedy_for(cause, tracefs));
        return false;
    }
    g_autofree char *name = g_strdelimit(g_strdup(probe->kernel_name), "/", ':');
    struct tracepoint *defined = tracefs_load(tracefs, name);
    if (!defined) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "something else removed its probes");
        return false;
    }
    probe->tracepoint->id = defined->id;
    tracepoint_free(defined);
    return true;
}

void probe_undefine(struct probe *probe, const char *tracefs)
{
    if (!probe->kernel_name)
        return;
    g_autofree char *command = g_strconcat("-:", probe->kernel_name, NULL);
    /* The kernel may take a moment to let go of an event whose descriptors are closed. */
    for (int i = 0; i < REMOVAL_ATTEMPTS && !uprobe_command(tracefs, command) && errno == EBUSY;
         i++)
        g_usleep(REMOVAL_PAUSE_US);
    g_clear_pointer(&probe->kernel_name, g_free);
}
