#include "session.h"

#include "common/dotnet/eventpipe/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* The runtime sends what it has every 100 ms, so this much silence means that it has nothing. */
static const int64_t delivery_delay = 500 * PAV_MILLISECOND;

struct session *session_open(const struct session_context *context, int pid, GError **error)
{
    struct pav_instance *self = context->self;
    int64_t start = pav_now();
    struct endpoint *endpoint = endpoint_new(pid, error);
    if (!endpoint)
        return NULL;
    struct ipc_session ipc;
    if (!ipc_collect(endpoint, &context->demand->request, self->run->stop_fd, &ipc, error)) {
        endpoint_unref(endpoint);
        return NULL;
    }
    struct dotnet_method_finder finder;
    struct rundown *rundown = rundown_new(endpoint, self->host->counter(self, "rundowns"), &finder);
    struct dotnet_process *process = dotnet_process_new(pid, &finder);
    g_autofree char *command_line = procfs_command_line(pid);
    dotnet_process_set_command(process, NULL, command_line);

    struct session *session = g_new(struct session, 1);
    *session = (struct session){
        .self = self,
        .endpoint = endpoint,
        .rundown = rundown,
        .ipc = ipc,
        .stop_fd = -1,
        .last_heard = pav_now(),
        .trace = {.catalog = context->catalog,
                  .process = process,
                  .methods = context->demand->maybe_stacks ? process->methods : NULL,
                  .timeline = context->timeline,
                  .delivers = true,
                  .live_since = start},
    };
    trace_open(&session->trace);
    pav_count(self->host->counter(self, "processes"), 1);
    return session;
}

static void session_close(struct session *session)
{
    if (session_is_open(session))
        close(session->ipc.fd);
    if (session->stop_fd >= 0)
        close(session->stop_fd);
    session->ipc.fd = session->stop_fd = -1;
    rundown_close(session->rundown);
}

void session_free(struct session *session)
{
    session_close(session);
    trace_close(&session->trace);
    dotnet_process_free(session->trace.process);
    endpoint_unref(session->endpoint);
    g_free(session);
}

static void end_stream(struct session *session, const char *cause)
{
    struct trace *trace = &session->trace;
    g_autoptr(GString) name = g_string_new(NULL);
    dotnet_process_list(trace->process, name);
    if (trace->reader.problem)
        pav_log(session->self, PAV_LOG_ERROR, "the stream of %s: %s", name->str,
                trace->reader.problem);
    else if (trace->reader.state == NETTRACE_READING)
        pav_log(session->self, PAV_LOG_WARNING,
                "%s %s, so its stream is truncated; the events so far were used", name->str, cause);
    if (trace->undeclared > 0)
        dotnet_timeline_add_loss(trace->timeline, NULL, trace->newest, trace->undeclared);
    session_close(session);
}

void session_read(struct session *session)
{
    struct nettrace *reader = &session->trace.reader;
    ssize_t size = read(session->ipc.fd, nettrace_space(reader), NETTRACE_CHUNK);
    if (size < 0 && errno == EAGAIN)
        return;
    if (size > 0)
        nettrace_feed(reader, (size_t)size);
    session->last_heard = pav_now();
    if (size <= 0 || reader->state != NETTRACE_READING)
        end_stream(session, "was killed or crashed");
}

void session_stop(struct session *session)
{
    if (!session_is_open(session))
        return;
    session->stop_fd = ipc_stop(session->endpoint, &session->ipc);
    session->last_heard = pav_now();
}

void session_check_patience(struct session *session, int64_t now)
{
    if (session_is_open(session) && now - session->last_heard > IPC_PATIENCE_MS * PAV_MILLISECOND)
        end_stream(session, "did not answer the request to stop tracing");
}

int64_t session_idle_horizon(int64_t now)
{
    return now - delivery_delay;
}

int64_t session_horizon(const struct session *session, int64_t now)
{
    if (!session_is_open(session))
        return INT64_MAX;
    if (now - session->last_heard < delivery_delay)
        return session->trace.ordered;
    return MAX(session->trace.newest, session_idle_horizon(now));
}
