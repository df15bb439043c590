#include "stacks/runtimes/dotnet/listener.h"

#include "common/dotnet/eventpipe/ipc.h"
#include "common/dotnet/eventpipe/rundown.h"
#include "common/dotnet/eventpipe/trace.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { BUFFER_MB = 32, RETRY_MS = 10, FAREWELL_MS = 1000, MAX_NAMELESS = 65536 };

/* The runtime sends what it has every 100 ms. Stacks queue up meanwhile, so the wait is short. */
static const int64_t delivery_delay = 400 * PAV_MILLISECOND;
static const int64_t longest_delay = 2 * PAV_SECOND;

struct listener {
    int32_t pid;
    struct dotnet_methods *methods;
    GThread *thread;
    int stop_fd;
    GHashTable *nameless; /* Addresses that were waited for in vain. */

    GMutex lock; /* Of the rest. */
    GCond on_news;
    enum phase { STARTING, LISTENING, ENDED } phase;
    char *problem;
    bool is_stopping;
};

static void announce(struct listener *listener, enum phase phase, const char *problem)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&listener->lock);
    listener->phase = phase;
    if (listener->is_stopping)
        eventfd_write(listener->stop_fd, 1);
    if (problem && !listener->problem)
        listener->problem = g_strconcat("no names from the .NET process: ", problem, NULL);
    g_cond_broadcast(&listener->on_news);
}

static bool open_session(struct listener *listener, const struct endpoint *endpoint,
                         struct ipc_session *session, GError **error)
{
    const struct ipc_provider provider = {
        (char *)dotnet_provider_names[DOTNET_RUNTIME],
        DOTNET_KEYWORD_JIT | DOTNET_KEYWORD_LOADER | DOTNET_KEYWORD_PRECOMPILED, DOTNET_VERBOSE};
    const struct ipc_request request = {&provider, 1, BUFFER_MB};
    while (!ipc_collect(endpoint, &request, listener->stop_fd, session, error)) {
        if (!endpoint_may_appear(listener->pid, *error) ||
            poll(&(struct pollfd){listener->stop_fd, POLLIN}, 1, RETRY_MS) != 0)
            return false;
        g_clear_error(error);
    }
    return true;
}

/* A session that is merely dropped lives on in the runtime until it next has an event. */
static void close_session(const struct endpoint *endpoint, const struct ipc_session *session,
                          struct trace *trace)
{
    int stop = trace->reader.state == NETTRACE_COMPLETE ? -1 : ipc_stop(endpoint, session);
    int64_t deadline = pav_now() + FAREWELL_MS * PAV_MILLISECOND;
    while (stop >= 0 && pav_now() < deadline && trace_read(trace, session->fd, -1, FAREWELL_MS))
        continue;
    if (stop >= 0)
        close(stop);
    close(session->fd);
}

static void follow(struct listener *listener, const struct endpoint *endpoint, GError **error)
{
    struct trace trace = {.methods = listener->methods, .live_since = pav_now()};
    struct ipc_session session;
    if (!open_session(listener, endpoint, &session, error))
        return;
    trace_open(&trace);
    bool is_whole = rundown_run(endpoint, listener->methods, listener->stop_fd);
    announce(listener, LISTENING,
             is_whole ? NULL : "it exited or hung while it listed its methods");
    while (trace_read(&trace, session.fd, listener->stop_fd, -1))
        announce(listener, LISTENING, NULL);
    close_session(endpoint, &session, &trace);
    trace_close(&trace);
}

static void *run(void *data)
{
    struct listener *listener = data;
    g_autoptr(GError) error = NULL;
    struct endpoint *endpoint = endpoint_new(listener->pid, &error);
    if (endpoint) {
        follow(listener, endpoint, &error);
        endpoint_unref(endpoint);
    }
    announce(listener, ENDED, error ? error->message : NULL);
    return NULL;
}

struct listener *listener_start(int32_t pid)
{
    struct listener *listener = g_new0(struct listener, 1);
    listener->pid = pid;
    listener->methods = dotnet_methods_new(NULL);
    listener->nameless = g_hash_table_new(NULL, NULL);
    g_mutex_init(&listener->lock);
    g_cond_init(&listener->on_news);
    listener->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (listener->stop_fd >= 0)
        listener->thread = g_thread_try_new("dotnet-methods", run, listener, NULL);
    if (!listener->thread)
        announce(listener, ENDED, "pavcore has run out of descriptors or threads");
    return listener;
}

void listener_stop(struct listener *listener)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&listener->lock);
    listener->is_stopping = true;
    if (listener->phase == LISTENING)
        eventfd_write(listener->stop_fd, 1);
}

void listener_free(struct listener *listener)
{
    if (listener->thread) {
        eventfd_write(listener->stop_fd, 1);
        g_thread_join(listener->thread);
    }
    if (listener->stop_fd >= 0)
        close(listener->stop_fd);
    dotnet_methods_unref(listener->methods);
    g_hash_table_unref(listener->nameless);
    g_mutex_clear(&listener->lock);
    g_cond_clear(&listener->on_news);
    g_free(listener->problem);
    g_free(listener);
}

bool listener_peek(struct listener *listener, uint64_t address, int64_t time,
                   struct dotnet_method *method)
{
    return dotnet_methods_find(listener->methods, address, time, method);
}

bool listener_find(struct listener *listener, uint64_t address, int64_t time, bool may_be_stub,
                   struct dotnet_method *method)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&listener->lock);
    void *key = GSIZE_TO_POINTER(address);
    for (;;) {
        bool found = listener_peek(listener, address, time, method);
        if (found ? !method->is_dynamic : g_hash_table_contains(listener->nameless, key))
            return found;
        int64_t deadline = time + (found || may_be_stub ? delivery_delay : longest_delay);
        if (listener->phase == STARTING)
            deadline = time + IPC_PATIENCE_MS * PAV_MILLISECOND;
        if (listener->phase == ENDED || pav_now() >= deadline) {
            if (!found && g_hash_table_size(listener->nameless) < MAX_NAMELESS)
                g_hash_table_add(listener->nameless, key);
            return found;
        }
        g_cond_wait_until(&listener->on_news, &listener->lock, deadline / PAV_MICROSECOND);
    }
}

const char *listener_problem(struct listener *listener)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&listener->lock);
    if (listener->phase == STARTING)
        return "no names from the .NET process: it has yet to list its methods";
    return listener->problem;
}
