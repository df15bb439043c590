#include "listener.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

/* In a reload, a changed action starts before the one that it replaces has let go of the port. */
static GList *open_listeners;

int32_t listener_plan(struct listener *listener, struct pav_instance *self)
{
    const char *given = pav_option_text(self, "listen"), *colon = strrchr(given, ':');
    const char *port = colon ? colon + 1 : given;
    size_t brackets = colon && *given == '[' && colon[-1] == ']';
    g_autofree char *host = g_strndup(given + brackets, colon ? colon - given - 2 * brackets : 0);
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                             .ai_socktype = SOCK_STREAM};
    bool is_local = !*host || strcmp(host, "localhost") == 0;
    if (!g_ascii_string_to_unsigned(port, 10, 0, G_MAXUINT16, NULL, NULL) ||
        getaddrinfo(is_local ? "127.0.0.1" : host, port, &hints, &listener->address) != 0)
        return pav_fail_option(self, "listen",
                               "cannot listen on \"%s\"; give a port, or an address and a port, as "
                               "in 9753, 0.0.0.0:9753 or [::1]:9753",
                               given);
    return PAV_OK;
}

static char *name_address(const struct sockaddr *address, socklen_t size)
{
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo(address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

/* Returns -1, with errno set, if it cannot. */
static int open_socket(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 ||
        (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
         bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0))
        return fd;
    int problem = errno;
    close(fd);
    errno = problem;
    return -1;
}

static int share_socket(const char *name)
{
    for (const GList *link = open_listeners; link; link = link->next) {
        const struct listener *other = link->data;
        if (strcmp(other->name, name) == 0)
            return fcntl(other->fd, F_DUPFD_CLOEXEC, 0);
    }
    return -1;
}

static const struct listener *find_on_same_port(const char *name)
{
    for (const GList *link = open_listeners; link; link = link->next) {
        const struct listener *other = link->data;
        if (strcmp(strrchr(other->name, ':'), strrchr(name, ':')) == 0)
            return other;
    }
    return NULL;
}

static int32_t explain_failure(struct pav_instance *self, const char *wanted, int problem)
{
    const struct listener *own = find_on_same_port(wanted);
    if (own && problem == EADDRINUSE && (self->run->flags & PAV_RUN_RELOAD))
        return pav_fail_option(self, "listen",
                               "cannot listen on %s while pavcore listens on %s; another address "
                               "on the same port needs a restart",
                               wanted, own->name);
    return pav_fail_option(self, "listen", "cannot listen on %s: %s; set `listen` to another",
                           wanted, g_strerror(problem));
}

int32_t listener_open(struct listener *listener, struct pav_instance *self)
{
    g_autofree char *wanted =
        name_address(listener->address->ai_addr, listener->address->ai_addrlen);
    listener->fd = self->run->flags & PAV_RUN_RELOAD ? share_socket(wanted) : -1;
    if (listener->fd < 0)
        listener->fd = open_socket(listener->address);
    if (listener->fd < 0)
        return explain_failure(self, wanted, errno);
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    getsockname(listener->fd, (struct sockaddr *)&bound, &size);
    listener->name = name_address((struct sockaddr *)&bound, size);
    open_listeners = g_list_prepend(open_listeners, listener);
    return PAV_OK;
}

void listener_clear(struct listener *listener)
{
    open_listeners = g_list_remove(open_listeners, listener);
    if (listener->name)
        close(listener->fd);
    g_free(listener->name);
    g_clear_pointer(&listener->address, freeaddrinfo);
}
