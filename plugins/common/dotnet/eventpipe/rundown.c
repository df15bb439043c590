#include "rundown.h"

#include "common/dotnet/eventpipe/ipc.h"
#include "common/dotnet/eventpipe/trace.h"

#include <unistd.h>

/* A rundown costs the process time, so the next one waits several times as long as it took. */
enum { REST_FACTOR = 5, BUFFER_MB = 64 };
static const int64_t shortest_rest = PAV_SECOND;
static const int64_t longest_rest = 10 * PAV_SECOND;
static const int64_t exit_patience = 3 * PAV_SECOND;

struct rundown {
    struct endpoint *endpoint;
    uint64_t *counter;
    GMutex lock; /* Of the rest. */
    GCond on_close;
    bool closed;
    int64_t covered; /* Every method that ran before this time is known. */
    int64_t rest_until;
};

static bool read_to_end(int fd, struct dotnet_methods *methods, int cancel_fd)
{
    struct trace trace = {.methods = methods};
    trace_open(&trace);
    while (trace_read(&trace, fd, cancel_fd, IPC_PATIENCE_MS))
        continue;
    bool complete = trace.reader.state == NETTRACE_COMPLETE;
    trace_close(&trace);
    return complete;
}

bool rundown_run(const struct endpoint *endpoint, struct dotnet_methods *methods, int cancel_fd)
{
    const struct ipc_provider provider = {IPC_QUIET_PROVIDER, .level = DOTNET_INFORMATIONAL};
    const struct ipc_request request = {&provider, 1, BUFFER_MB, .rundown = true};
    struct ipc_session session;
    if (!ipc_collect(endpoint, &request, cancel_fd, &session, NULL))
        return false;
    int stop = ipc_stop(endpoint, &session);
    bool complete = stop >= 0 && read_to_end(session.fd, methods, cancel_fd);
    if (stop >= 0)
        close(stop);
    close(session.fd);
    return complete;
}

bool rundown_take(struct rundown *rundown, struct dotnet_methods *methods)
{
    int64_t start = pav_now();
    bool complete = rundown_run(rundown->endpoint, methods, -1);
    int64_t end = pav_now();
    pav_count(rundown->counter, complete);

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&rundown->lock);
    rundown->covered = start; /* Also after a failure, lest every stack in a queue try again. */
    rundown->rest_until = end + CLAMP(REST_FACTOR * (end - start), shortest_rest, longest_rest);
    return complete;
}

/* With the lock held. */
static void wait_unless_closed(struct rundown *rundown, int64_t until)
{
    while (!rundown->closed &&
           g_cond_wait_until(&rundown->on_close, &rundown->lock, until / PAV_MICROSECOND))
        continue;
}

static bool await_turn(struct rundown *rundown, int64_t time)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&rundown->lock);
    if (time < rundown->covered)
        return false;
    wait_unless_closed(rundown, rundown->rest_until);
    return !rundown->closed;
}

static void find_methods(void *context, struct dotnet_methods *methods, int64_t time)
{
    struct rundown *rundown = context;
    if (!await_turn(rundown, time) || rundown_take(rundown, methods))
        return;
    /* The process is probably exiting, and its main session about to list the methods. */
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&rundown->lock);
    wait_unless_closed(rundown, pav_now() + exit_patience);
}

static void rundown_free(void *context)
{
    struct rundown *rundown = context;
    endpoint_unref(rundown->endpoint);
    g_mutex_clear(&rundown->lock);
    g_cond_clear(&rundown->on_close);
    g_free(rundown);
}

struct rundown *rundown_new(struct endpoint *endpoint, uint64_t *counter,
                            struct dotnet_method_finder *finder)
{
    struct rundown *rundown = g_new0(struct rundown, 1);
    rundown->endpoint = endpoint_ref(endpoint);
    rundown->counter = counter;
    g_mutex_init(&rundown->lock);
    g_cond_init(&rundown->on_close);
    *finder = (struct dotnet_method_finder){find_methods, rundown_free, rundown};
    return rundown;
}

void rundown_close(struct rundown *rundown)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&rundown->lock);
    rundown->closed = true;
    g_cond_broadcast(&rundown->on_close);
}
