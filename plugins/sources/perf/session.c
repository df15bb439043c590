/* Finds the CPUs and threads to open the plan on. */
#include "session.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "attr.h"

enum {
    /* A thread that is born during one scan is found by the next, unless it has inherited the
     * events. A program that starts threads all the time would keep us scanning for ever. */
    MAX_SCANS = 4,
    MAX_TRIES = 3
};

/* "0-3,8" */
static bool read_cpus(GArray *cpus, GError **error)
{
    g_autofree char *list = NULL;
    if (!g_file_get_contents("/sys/devices/system/cpu/online", &list, NULL, error))
        return false;
    for (char *rest = list; g_ascii_isdigit(*rest); rest += *rest == ',') {
        struct cpu cpu = {.number = (int)strtol(rest, &rest, 10)};
        long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : cpu.number;
        for (; cpu.number <= last; cpu.number++)
            g_array_append_val(cpus, cpu);
    }
    return true;
}

static void close_rings(void *data)
{
    struct cpu *cpu = data;
    for (size_t kind = 0; kind < N_RING_KINDS; kind++)
        g_clear_pointer(&cpu->rings[kind], ring_close);
}

/* Returns 0 or an errno. */
static int open_rings(struct session *session, size_t largest)
{
    for (guint i = 0; i < session->cpus->len; i++) {
        struct cpu *cpu = &g_array_index(session->cpus, struct cpu, i);
        for (size_t kind = 0; kind < N_RING_KINDS; kind++) {
            size_t size = MIN(session->plan->ring_sizes[kind], largest);
            if (size && !(cpu->rings[kind] = ring_open(kind, cpu->number, size)))
                return errno;
        }
    }
    return 0;
}

/* Without root, locked memory is scarce: all rings then shrink alike until they fit. */
static bool fit_rings(struct session *session, GError **error)
{
    enum { SMALLEST = 64 * 1024 };
    size_t largest = 0;
    for (size_t kind = 0; kind < N_RING_KINDS; kind++)
        largest = MAX(largest, session->plan->ring_sizes[kind]);
    int cause;
    while ((cause = open_rings(session, largest)) == ENOMEM && largest > SMALLEST) {
        for (guint i = 0; i < session->cpus->len; i++)
            close_rings(&g_array_index(session->cpus, struct cpu, i));
        largest /= 2;
    }
    if (cause == 0)
        return true;
    g_autofree char *why = cause == ENOMEM
                               ? g_strdup("too little memory may be locked; raise `ulimit -l`, "
                                          "or run pavcore with sudo")
                               : attr_explain(&(struct perf_event_attr){0}, cause);
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot open perf buffers: %s", why);
    return false;
}

static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

bool session_open(struct session *session, struct plan *plan, GError **error)
{
    *session = (struct session){
        .plan = plan,
        .cpus = g_array_new(FALSE, FALSE, sizeof(struct cpu)),
        .attachments = g_ptr_array_new_with_free_func((GDestroyNotify)attachment_close),
        .finished = g_ptr_array_new_with_free_func((GDestroyNotify)attachment_close),
    };
    g_array_set_clear_func(session->cpus, close_rings);
    allow_many_descriptors();
    return read_cpus(session->cpus, error) && fit_rings(session, error);
}

void session_close(struct session *session)
{
    g_clear_pointer(&session->attachments, g_ptr_array_unref);
    g_clear_pointer(&session->finished, g_ptr_array_unref);
    g_clear_pointer(&session->cpus, g_array_unref);
}

static bool attach(struct session *session, int32_t tid, bool on_exec, uint32_t number,
                   GError **error)
{
    struct attachment *attachment =
        attachment_open(session->plan, session->cpus, tid, on_exec, number, error);
    if (attachment)
        g_ptr_array_add(session->attachments, attachment);
    return attachment != NULL;
}

bool session_follow_command(struct session *session, int32_t pid, GError **error)
{
    return attach(session, pid, true, 0, error);
}

/* The numbers among a folder's names; none if it has gone. */
static GArray *list_ids(const char *path)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(int32_t));
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        int32_t id = (int32_t)strtol(name, NULL, 10);
        if (id > 0)
            g_array_append_val(ids, id);
    }
    return ids;
}

/* A thread that has gone is no failure. */
static bool follow_thread(struct session *session, int32_t tid, GError **error)
{
    threads_look_up(&session->plan->stream->threads, tid); /* While it still has a name. */
    for (int try = 1;; try++) {
        g_autoptr(GError) failure = NULL;
        if (attach(session, tid, false, ++session->n_attached, &failure) ||
            failure->code == G_FILE_ERROR_NOENT)
            return true;
        /* The kernel refuses to complete a group that the thread has just passed to a child. */
        if (failure->code != G_FILE_ERROR_INVAL || try == MAX_TRIES) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
}

bool session_follow_process(struct session *session, int32_t pid, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    guint n_before = session->attachments->len;
    bool found_more = true;
    for (int scan = 0; scan < MAX_SCANS && found_more; scan++) {
        g_autoptr(GArray) tids = list_ids(path);
        found_more = false;
        for (guint i = 0; i < tids->len; i++) {
            int32_t tid = g_array_index(tids, int32_t, i);
            if (!g_hash_table_add(seen, GINT_TO_POINTER(tid)))
                continue;
            found_more = true;
            if (session->plan->profiler)
                profiler_expect_thread(session->plan->profiler, pid, tid);
            if (!follow_thread(session, tid, error))
                return false;
        }
    }
    if (session->attachments->len == n_before) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "process %d has exited; give -p a running process, or its name", pid);
        return false;
    }
    if (session->plan->needs_mappings)
        symbols_read_process(session->plan->stream->symbols, pid);
    return true;
}

bool session_follow_machine(struct session *session, GError **error)
{
    if (!attach(session, EVERY_THREAD, false, 0, error))
        return false;
    struct stream *stream = session->plan->stream;
    g_autoptr(GArray) pids = list_ids("/proc");
    for (guint i = 0; i < pids->len; i++) {
        int32_t pid = g_array_index(pids, int32_t, i);
        threads_look_up(&stream->threads, pid);
        if (session->plan->needs_mappings)
            symbols_read_process(stream->symbols, pid);
    }
    return true;
}

void session_drain(struct session *session)
{
    for (size_t kind = 0; kind < N_RING_KINDS; kind++) {
        for (guint i = 0; i < session->cpus->len; i++) {
            struct ring *ring = g_array_index(session->cpus, struct cpu, i).rings[kind];
            if (ring)
                ring_drain(ring, session->plan->stream);
        }
    }
}

void session_sweep(struct session *session)
{
    g_ptr_array_set_size(session->finished, 0);
    for (guint i = session->attachments->len; i-- > 0;) {
        if (attachment_is_finished(session->attachments->pdata[i])) {
            struct attachment *gone = g_ptr_array_steal_index_fast(session->attachments, i);
            attachment_stop(gone, session->dropped);
            g_ptr_array_add(session->finished, gone);
        }
    }
}

void session_stop(struct session *session)
{
    for (guint i = 0; i < session->attachments->len; i++)
        attachment_stop(session->attachments->pdata[i], session->dropped);
}
