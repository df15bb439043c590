#include "endpoint.h"

#include "procfs.h"

#include <pavcore/helpers.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

struct endpoint {
    int pid;
    char *folder; /* As the process knows it. */
    char *route;  /* The way there from here, which differs for a container. */
    char *prefix; /* Of the sockets of any process that has had its pid. */
    char *name;
};

struct endpoint *endpoint_new(int pid, GError **error)
{
    uint64_t start_time = procfs_stat(pid, PROCFS_START_TIME);
    g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
    /* access() would ignore a service's capabilities. */
    struct stat status;
    if (stat(root, &status) < 0) {
        if (errno == EACCES)
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_ACCES,
                        "it belongs to another user; run pavcore as that user, as root, or "
                        "with CAP_SYS_PTRACE and CAP_DAC_OVERRIDE");
        else
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "it has exited");
        return NULL;
    }
    struct endpoint *endpoint = g_atomic_rc_box_new0(struct endpoint);
    g_autofree char *folder = procfs_variable(pid, "TMPDIR");
    endpoint->pid = pid;
    endpoint->folder = g_strdup(folder && *folder ? folder : "/tmp");
    endpoint->route = g_strdup_printf("/proc/%d/%s/%s", pid,
                                      *endpoint->folder == '/' ? "root" : "cwd", endpoint->folder);
    endpoint->prefix = g_strdup_printf("dotnet-diagnostic-%d-", procfs_inner_pid(pid));
    endpoint->name = g_strdup_printf("%s%" PRIu64 "-socket", endpoint->prefix, start_time);
    return endpoint;
}

struct endpoint *endpoint_ref(struct endpoint *endpoint)
{
    return g_atomic_rc_box_acquire(endpoint);
}

static void endpoint_clear(void *data)
{
    struct endpoint *endpoint = data;
    g_free(endpoint->folder);
    g_free(endpoint->route);
    g_free(endpoint->prefix);
    g_free(endpoint->name);
}

void endpoint_unref(struct endpoint *endpoint)
{
    g_atomic_rc_box_release_full(endpoint, endpoint_clear);
}

/* Returns the connection or a negated errno. Going by descriptor keeps the path within sun_path. */
static int open_connection(const struct endpoint *endpoint)
{
    int folder = open(endpoint->route, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -errno;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder,
               endpoint->name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int result = fd < 0 || connect(fd, &address, sizeof address) < 0 ? -errno : fd;
    if (result < 0 && fd >= 0)
        close(fd);
    close(folder);
    return result;
}

static char *find_stale_socket(const struct endpoint *endpoint)
{
    g_autoptr(GDir) folder = g_dir_open(endpoint->route, 0, NULL);
    const char *name;
    while (folder && (name = g_dir_read_name(folder)))
        if (g_str_has_prefix(name, endpoint->prefix))
            return g_strdup(name);
    return NULL;
}

static char *explain_absence(const struct endpoint *endpoint)
{
    g_autofree char *maps = procfs_read(endpoint->pid, "maps", NULL);
    if (maps && strstr(maps, "/libcoreclr.so"))
        return g_strdup_printf("its diagnostics socket %s/%s is missing; restart it without "
                               "DOTNET_EnableDiagnostics=0, and do not clean that folder",
                               endpoint->folder, endpoint->name);
    g_autofree char *stale = find_stale_socket(endpoint);
    if (stale)
        return g_strdup_printf("it is not a .NET process; %s/%s is a stale socket, left by an "
                               "earlier process with that pid",
                               endpoint->folder, stale);
    return g_strdup_printf("it is not a .NET process: it has no diagnostics socket in %s",
                           endpoint->folder);
}

bool endpoint_may_appear(int pid, const GError *error)
{
    const int64_t startup_time = 3 * PAV_SECOND;
    return error->code == G_FILE_ERROR_NOENT && procfs_age(pid) < startup_time;
}

int endpoint_connect(const struct endpoint *endpoint, GError **error)
{
    int fd = open_connection(endpoint);
    if (fd >= 0 || !error)
        return MAX(fd, -1);
    if (fd == -ENOENT) {
        g_autofree char *cause = explain_absence(endpoint);
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, cause);
    } else if (fd == -ECONNREFUSED) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "%s/%s is a stale socket on which no runtime listens; restart the process",
                    endpoint->folder, endpoint->name);
    } else {
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(-fd), "%s/%s: %s%s",
                    endpoint->folder, endpoint->name, g_strerror(-fd),
                    fd == -EACCES
                        ? "; run pavcore as the process's user, as root, or with CAP_DAC_OVERRIDE"
                        : "");
    }
    return -1;
}
