#include "port.h"

#include "common/dotnet/eventpipe/ipc.h"
#include "common/dotnet/eventpipe/procfs.h"
#include "standin.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* A runtime greets with a magic word, a cookie that is unique to it, and its pid. */
enum { GREETING_SIZE = 34, GREETING_PATIENCE_MS = 2000 };

struct port {
    struct pav_instance *self;
    char *folder;
    char *path;
    int listener;
    int standin;       /* Closing this sends the stand-in to work; -1 if there is none. */
    GHashTable *known; /* Each runtime's greeting, as GBytes, to its struct caller. */
};

/* A runtime's latest connection is held open: it ignores a command on one that has been closed, and
 * whenever it has none it connects again. */
struct caller {
    pid_t pid;
    int fd;
};

static void caller_free(void *caller)
{
    close(((struct caller *)caller)->fd);
    g_free(caller);
}

/* Anyone may connect, because the command may change its user, and would otherwise hang. */
static bool listen_at(struct port *port)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, port->path, sizeof address.sun_path);
    port->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return port->listener >= 0 && bind(port->listener, &address, sizeof address) == 0 &&
           chmod(port->path, 0666) == 0 && chmod(port->folder, 0711) == 0 &&
           listen(port->listener, SOMAXCONN) == 0;
}

struct port *port_open(struct pav_instance *self)
{
    struct port *port = g_new(struct port, 1);
    *port = (struct port){.self = self, .listener = -1, .standin = -1};
    port->known = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                        caller_free);
    /* Not $TMPDIR, which may be private, too long for a socket, or hold the variable's commas. */
    port->folder = g_strdup("/tmp/pavcore-dotnet-XXXXXX");
    if (g_mkdtemp(port->folder))
        port->path = g_build_filename(port->folder, "port", NULL);
    if (!port->path || !listen_at(port)) {
        pav_fail(self, "cannot listen for .NET runtimes in /tmp: %s", g_strerror(errno));
        port_close(port);
        return NULL;
    }
    const char *others = g_getenv(PORTS_VARIABLE);
    g_autofree char *ports = g_strjoin(";", port->path, others && *others ? others : NULL, NULL);
    self->host->set_environment(self, PORTS_VARIABLE, ports);
    return port;
}

void port_close(struct port *port)
{
    if (!port)
        return;
    if (port->standin >= 0) {
        close(port->standin);
    } else if (port->path) {
        unlink(port->path);
        rmdir(port->folder);
    }
    if (port->listener >= 0)
        close(port->listener);
    g_hash_table_unref(port->known);
    g_free(port->folder);
    g_free(port->path);
    g_free(port);
}

void port_appoint_standin(struct port *port)
{
    port->standin = standin_start(port->listener, port->folder, port->path);
    if (port->standin < 0)
        pav_log(port->self, PAV_LOG_WARNING,
                "cannot fork: %s; .NET programs that the command starts after pavcore has ended "
                "will wait for it",
                g_strerror(errno));
}

int port_fd(const struct port *port)
{
    return port->listener;
}

static gboolean has_exited(void *greeting, void *caller, void *unused)
{
    return kill(((struct caller *)caller)->pid, 0) < 0 && errno == ESRCH;
}

static bool is_ours(const struct ucred *peer)
{
    int pid = peer->pid;
    while (pid > 1 && pid != getpid())
        pid = (int)procfs_stat(pid, PROCFS_PARENT);
    return pid == getpid() || peer->uid == geteuid();
}

static GBytes *receive_greeting(int fd)
{
    char greeting[GREETING_SIZE];
    struct pollfd connection = {fd, POLLIN};
    if (poll(&connection, 1, GREETING_PATIENCE_MS) <= 0 ||
        recv(fd, greeting, sizeof greeting, MSG_DONTWAIT) != sizeof greeting)
        return NULL;
    return g_bytes_new(greeting, sizeof greeting);
}

void port_serve(struct port *port, void (*attach)(void *context, int pid), void *context)
{
    int fd = accept4(port->listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return;
    struct ucred peer;
    GBytes *greeting = NULL;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0)
        greeting = receive_greeting(fd);
    if (!greeting) {
        close(fd);
        return;
    }
    if (!g_hash_table_contains(port->known, greeting)) {
        g_hash_table_foreach_remove(port->known, has_exited, NULL);
        if (is_ours(&peer))
            attach(context, peer.pid);
        ipc_resume(fd);
    }
    struct caller caller = {peer.pid, fd};
    g_hash_table_insert(port->known, greeting, g_memdup2(&caller, sizeof caller));
}
