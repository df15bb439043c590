#include "janitor.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/probes/leftovers.h"
#include "common/tracepoints/tracefs.h"

/* It lacks the word that somebody would give to pkill. */
#define NAME "trace-janitor"
#define REMOVAL_ATTEMPTS 3000
#define REMOVAL_PAUSE_US 10000

struct janitor {
    const char *instance_path;
    GThread *thread;
    int channel[2]; /* Ours, and its. */
    int cause;      /* Why it could not be started, as an errno. */
    bool has_left_cgroup;
};

/* ---- In the child ---------------------------------------------------------------------------- */

static bool write_text(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && write(fd, text, strlen(text)) >= 0;
    if (fd >= 0)
        close(fd);
    return written;
}

static char *find_cgroup_mount(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char *folder = NULL;
    for (const struct mntent *mount; mounts && !folder && (mount = getmntent(mounts));)
        if (g_str_equal(mount->mnt_type, "cgroup2"))
            folder = g_strdup(mount->mnt_dir);
    if (mounts)
        endmntent(mounts);
    return folder;
}

/* Moves to the nearest cgroup above that takes processes. */
static bool leave_cgroup(void)
{
    g_autofree char *mount = find_cgroup_mount();
    g_autofree char *text = NULL;
    char *line = g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL)
                     ? g_strrstr(text, "0::/")
                     : NULL;
    char *cgroup = line ? g_strchomp(line + strlen("0::")) : NULL;
    if (!cgroup || g_str_equal(cgroup, "/"))
        return true;
    for (char *slash; mount && (slash = strrchr(cgroup, '/'));) {
        *slash = '\0';
        g_autofree char *path = g_strconcat(mount, cgroup, "/cgroup.procs", NULL);
        if (write_text(path, "0"))
            return true;
    }
    return false;
}

static void take_name(void)
{
    prctl(PR_SET_NAME, NAME);
    gsize size = 0;
    g_autofree char *arguments = NULL;
    if (g_file_get_contents("/proc/self/cmdline", &arguments, &size, NULL) && size > 0 &&
        g_str_equal(arguments, program_invocation_name)) {
        memset(program_invocation_name, 0, size);
        g_strlcpy(program_invocation_name, NAME, size);
    }
}

/* They would keep pipes, buffers and probes from closing. tracefs itself may be reached by one. */
static void close_descriptors(int channel, const char *tracefs)
{
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(int));
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_strconcat("/proc/self/fd/", name, NULL);
        int fd = (int)g_ascii_strtoll(name, NULL, 10);
        if (fd != channel && !g_str_equal(path, tracefs))
            g_array_append_val(all, fd);
    }
    g_clear_pointer(&folder, g_dir_close);
    for (guint i = 0; i < all->len; i++)
        close(g_array_index(all, int, i));
}

G_GNUC_NORETURN static void wait_and_clean_up(const struct janitor *janitor, pid_t owner)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    setsid();
    take_name();
    write_text("/proc/self/oom_score_adj", "-1000");
    int channel = janitor->channel[1];
    close_descriptors(channel, tracefs_root(NULL));
    bool has_left = leave_cgroup();
    send(channel, &has_left, sizeof has_left, MSG_NOSIGNAL);
    if (recv(channel, &has_left, sizeof has_left, 0) > 0)
        _exit(0);

    /* A dying process closes its descriptors one by one, and only then counts as ended. */
    for (int i = 0; i < REMOVAL_ATTEMPTS; i++) {
        bool is_removed = rmdir(janitor->instance_path) == 0 || errno != EBUSY;
        if (is_removed && !leftovers_owner_runs(owner))
            break;
        g_usleep(REMOVAL_PAUSE_US);
    }
    leftovers_sweep();
    _exit(0);
}

/* ---- In pavcore ------------------------------------------------------------------------------ */

/* The core ends the children of the main thread, so this one has a thread for as long as it lives.
 */
static void *keep_janitor(void *data)
{
    struct janitor *janitor = data;
    pid_t owner = getpid();
    pid_t pid = fork();
    if (pid == 0)
        wait_and_clean_up(janitor, owner);
    janitor->cause = pid < 0 ? errno : ECHILD;
    close(janitor->channel[1]);
    if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return NULL;
}

struct janitor *janitor_start(const char *instance_path, GError **error)
{
    g_autofree struct janitor *janitor = g_new0(struct janitor, 1);
    janitor->instance_path = instance_path;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, janitor->channel) != 0) {
        janitor->cause = errno;
    } else {
        janitor->thread = g_thread_new(NAME, keep_janitor, janitor);
        if (TEMP_FAILURE_RETRY(recv(janitor->channel[0], &janitor->has_left_cgroup,
                                    sizeof janitor->has_left_cgroup, 0)) > 0)
            return g_steal_pointer(&janitor);
        close(janitor->channel[0]);
        g_thread_join(janitor->thread);
    }
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(janitor->cause),
                "cannot start the process that cleans up if pavcore is killed (%s); use the perf "
                "source, which needs none",
                g_strerror(janitor->cause));
    return NULL;
}

bool janitor_has_left_cgroup(const struct janitor *janitor)
{
    return janitor->has_left_cgroup;
}

void janitor_dismiss(struct janitor *janitor)
{
    if (!janitor)
        return;
    send(janitor->channel[0], "", 1, MSG_NOSIGNAL);
    close(janitor->channel[0]);
    g_thread_join(janitor->thread);
    g_free(janitor);
}
