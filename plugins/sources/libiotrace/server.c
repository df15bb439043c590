#include "server.h"

#include "connection.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { EVENTS_AT_ONCE = 64 };

struct server {
    int listener;
    int epoll;
    bool backlog; /* Connections are waiting until there are descriptors for them. */
    const char *token;
    GHashTable *connections; /* By descriptor. */
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
};

/* ---- Listening ------------------------------------------------------------------------------- */

static const char *port_of(const char *address)
{
    const char *colon = strrchr(address, ':');
    return colon ? colon + 1 : address;
}

static char *host_of(const char *address)
{
    size_t length = MAX(port_of(address) - address - 1, 0);
    if (length > 2 && address[0] == '[' && address[length - 1] == ']')
        return g_strndup(address + 1, length - 2);
    /* libiotrace speaks only IPv4, whatever else `localhost` may mean. */
    if (length == 0 || g_str_has_prefix(address, "localhost:"))
        return g_strdup("127.0.0.1");
    return g_strndup(address, length);
}

bool server_check_address(const char *address, GError **error)
{
    if (g_ascii_string_to_unsigned(port_of(address), 10, 0, UINT16_MAX, NULL, NULL) &&
        !strchr(address, '/'))
        return true;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                "\"%s\" is not a place to listen; write a port such as 8086, or ADDRESS:PORT",
                address);
    return false;
}

static bool bind_listener(struct server *server, const struct addrinfo *found)
{
    struct sockaddr_storage bound;
    socklen_t length = sizeof bound;
    /* Edge-triggered, so that running out of descriptors does not make the loop spin. */
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    server->listener = fd;
    return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
           setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
           bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0 &&
           getsockname(fd, (struct sockaddr *)&bound, &length) == 0 &&
           getnameinfo((struct sockaddr *)&bound, length, server->host, sizeof server->host,
                       server->port, sizeof server->port, NI_NUMERICHOST | NI_NUMERICSERV) == 0 &&
           (server->epoll = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
           epoll_ctl(server->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

/* Returns NULL, or what went wrong. */
static const char *start_listening(struct server *server, const char *address)
{
    g_autofree char *host = host_of(address);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int failure = getaddrinfo(host, port_of(address), &hints, &found);
    if (failure)
        return gai_strerror(failure);
    const char *problem = bind_listener(server, found) ? NULL : g_strerror(errno);
    freeaddrinfo(found);
    return problem;
}

struct server *server_new(const char *address, const char *token, GError **error)
{
    struct server *server = g_new0(struct server, 1);
    server->listener = server->epoll = -1;
    server->token = token;
    server->connections = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)connection_free);
    const char *problem = start_listening(server, address);
    if (problem) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                    "cannot listen on %s: %s; choose another address or port", address, problem);
        server_free(server);
        return NULL;
    }
    return server;
}

static void stop_listening(struct server *server)
{
    if (server->listener >= 0)
        close(server->listener);
    server->listener = -1;
    server->backlog = false;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    g_hash_table_unref(server->connections);
    stop_listening(server);
    if (server->epoll >= 0)
        close(server->epoll);
    g_free(server);
}

const char *server_host(const struct server *server)
{
    return server->host;
}

const char *server_port(const struct server *server)
{
    return server->port;
}

/* ---- Serving --------------------------------------------------------------------------------- */

static void watch(struct server *server, struct connection *connection)
{
    uint32_t polls =
        (connection->ended ? 0 : EPOLLIN) | (connection_owes_replies(connection) ? EPOLLOUT : 0);
    if (polls == connection->polls)
        return;
    int change = !polls ? EPOLL_CTL_DEL : connection->polls ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    struct epoll_event event = {.events = polls, .data.ptr = connection};
    epoll_ctl(server->epoll, change, connection->fd, &event);
    connection->polls = polls;
    if (!polls)
        g_hash_table_remove(server->connections, GINT_TO_POINTER(connection->fd));
}

static void accept_all(struct server *server)
{
    int fd;
    while ((fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0) {
        struct connection *connection = connection_new(fd, server->token);
        g_hash_table_insert(server->connections, GINT_TO_POINTER(fd), connection);
        watch(server, connection);
    }
    server->backlog = errno != EAGAIN;
}

bool server_serve(struct server *server, const struct server_client *client, int timeout_ms)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(server->epoll, events, EVENTS_AT_ONCE, timeout_ms);
    for (int i = 0; i < count; i++) {
        struct connection *connection = events[i].data.ptr;
        if (connection) {
            connection_serve(connection, client);
            watch(server, connection);
        } else {
            server->backlog = server->listener >= 0;
        }
    }
    if (server->backlog)
        accept_all(server);
    return count > 0;
}

/* ---- Outliving the run ----------------------------------------------------------------------- */

static void ignore_body(void *context, char *body, size_t length)
{
}

static void ignore_refusal(void *context, const char *reason)
{
}

/* Nobody may be kept waiting by a pipe or a terminal that this process has inherited. */
static void close_other_descriptors(const struct server *server)
{
    unsigned highest = server->epoll;
    GHashTableIter iter;
    void *fd;
    g_hash_table_iter_init(&iter, server->connections);
    while (g_hash_table_iter_next(&iter, &fd, NULL))
        highest = MAX(highest, GPOINTER_TO_UINT(fd));
    for (int other = 0; other < (int)highest; other++)
        if (other != server->epoll &&
            !g_hash_table_contains(server->connections, GINT_TO_POINTER(other)))
            close(other);
    closefrom((int)highest + 1);
}

G_NORETURN static void discard_until_closed(struct server *server)
{
    static const struct server_client nobody = {.take = ignore_body, .refuse = ignore_refusal};
    setsid();
    close_other_descriptors(server);
    signal(SIGTERM, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    while (g_hash_table_size(server->connections) > 0)
        server_serve(server, &nobody, -1);
    _exit(0);
}

unsigned server_abandon(struct server *server)
{
    accept_all(server);
    stop_listening(server);
    unsigned count = g_hash_table_size(server->connections);
    if (count > 0 && fork() == 0)
        discard_until_closed(server);
    g_hash_table_remove_all(server->connections);
    return count;
}
