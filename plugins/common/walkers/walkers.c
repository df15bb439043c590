#include "walkers.h"

#include <pavcore/helpers.h>
#include <unistd.h>

#include "backlog.h"
#include "common/symbols/arch.h"
#include "common/symbols/process.h"
#include "kernel.h"
#include "namer.h"

enum { MAX_PARKED = 4096 };
#define SWEEP_INTERVAL (5 * PAV_SECOND)

/* The frames of a thread that has been waiting for long. */
struct parked {
    int64_t time;
    size_t size;
    _Alignas(uint64_t) char data[];
};

struct walkers {
    struct pav_instance *self;
    struct pav_symbolizer *symbolizer;
    GHashTable *subjects; /* By pid. */
    struct functions *functions;
    struct inspector *inspector;
    struct namer *namer;
    struct backlog *backlog;
    GHashTable *parked; /* By tid. */
    int64_t swept;
    struct kernel_walkers *kernel; /* May be NULL. */
    bool is_loaded;
    GPtrArray *gates; /* The names of those that are attached once the walkers are loaded. */
    char *excuse;     /* Why the kernel walks nothing; or NULL. */
};

static struct subject *find_subject(const struct walkers *walkers, int32_t pid)
{
    return g_hash_table_lookup(walkers->subjects, GINT_TO_POINTER(pid));
}

static void take_refusal(struct walkers *walkers, const GError *error)
{
    g_free(walkers->excuse);
    walkers->excuse = g_strdup(error->message);
}

void walkers_load(struct walkers *walkers)
{
    if (!walkers || !walkers->kernel)
        return;
    walkers->is_loaded = true;
    g_autoptr(GError) error = NULL;
    bool works = kernel_walkers_load(walkers->kernel, &error);
    for (guint i = 0; i < walkers->gates->len && works; i++)
        works = kernel_walkers_attach(walkers->kernel, walkers->gates->pdata[i], &error);
    if (!works)
        take_refusal(walkers, error);
}

static void take_runtime(void *context, int32_t pid, const char *runtime, const void *settings,
                         uint64_t size)
{
    struct walkers *walkers = context;
    if ((!g_str_equal(runtime, "python") && !g_str_equal(runtime, "v8")) ||
        (settings && size != sizeof(struct walk_settings)))
        return;
    if (settings) {
        g_hash_table_insert(walkers->subjects, GINT_TO_POINTER(pid), subject_new(pid, settings));
        walkers_load(walkers);
    } else {
        g_hash_table_remove(walkers->subjects, GINT_TO_POINTER(pid));
    }
    g_autoptr(GError) error = NULL;
    if (walkers->kernel && !kernel_walkers_set(walkers->kernel, pid, settings, &error))
        take_refusal(walkers, error);
}

struct walkers *walkers_new(struct pav_instance *self, struct pav_symbolizer *symbolizer)
{
    struct walkers *walkers = g_new(struct walkers, 1);
    *walkers = (struct walkers){
        .self = self,
        .symbolizer = symbolizer,
        .subjects = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)subject_free),
        .functions = functions_new(),
        .backlog = backlog_new(),
        .parked = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .gates = g_ptr_array_new(),
        .excuse = g_strdup("reading them takes BPF; run pavcore as root, with perf.bpf not off"),
    };
    walkers->inspector = inspector_new(walkers->functions, process_read_memory);
    walkers->namer = namer_new(walkers->functions, walkers->inspector);
    pav_symbolizer_watch_runtimes(symbolizer, take_runtime, walkers);
    return walkers;
}

void walkers_free(struct walkers *walkers)
{
    if (!walkers)
        return;
    pav_symbolizer_watch_runtimes(walkers->symbolizer, NULL, NULL);
    kernel_walkers_free(walkers->kernel);
    g_hash_table_unref(walkers->parked);
    g_ptr_array_unref(walkers->gates);
    backlog_free(walkers->backlog);
    namer_free(walkers->namer);
    inspector_free(walkers->inspector);
    functions_free(walkers->functions);
    g_hash_table_unref(walkers->subjects);
    g_free(walkers->excuse);
    g_free(walkers);
}

/* ---- In the kernel --------------------------------------------------------------------------- */

static void take_record(void *context, const struct walk_header *record, size_t size)
{
    struct walkers *walkers = context;
    if (record->kind == WALK_STACK)
        backlog_add(walkers->backlog, record, size);
    else
        inspector_take_description(walkers->inspector, find_subject(walkers, record->pid),
                                   record->runtime, (const struct walk_description *)(record + 1));
}

void walkers_start(struct walkers *walkers, const struct target_set *target)
{
    if (!walkers || !target)
        return;
    g_clear_pointer(&walkers->excuse, g_free);
    g_autoptr(GError) error = NULL;
    walkers->kernel = kernel_walkers_new(target, take_record, walkers, &error);
    if (!walkers->kernel)
        take_refusal(walkers, error);
}

int walkers_calls_fd(struct walkers *walkers, enum bpf_prog_type type)
{
    int fd = walkers && walkers->kernel ? kernel_walkers_calls_fd(walkers->kernel, type) : -1;
    if (fd >= 0 && walkers->is_loaded)
        walkers_load(walkers);
    return fd;
}

int walkers_filter_fd(struct walkers *walkers, bool is_rationed)
{
    return walkers_calls_fd(walkers, BPF_PROG_TYPE_PERF_EVENT) < 0
               ? -1
               : kernel_walkers_filter_fd(walkers->kernel, is_rationed);
}

void walkers_walk_forks(struct walkers *walkers)
{
    if (!walkers)
        return;
    g_ptr_array_add(walkers->gates, "walk_fork");
    walkers_calls_fd(walkers, BPF_PROG_TYPE_TRACEPOINT);
}

void walkers_share(struct walkers *walkers, struct bpf_object *object)
{
    g_autoptr(GError) error = NULL;
    if (walkers && walkers->kernel && !kernel_walkers_share(walkers->kernel, object, &error))
        take_refusal(walkers, error);
}

void walkers_serve_requests(struct walkers *walkers)
{
    if (!walkers || !walkers->kernel)
        return;
    g_ptr_array_add(walkers->gates, "walk_switch");
    g_ptr_array_add(walkers->gates, "walk_waking");
    kernel_walkers_calls_fd(walkers->kernel, BPF_PROG_TYPE_PERF_EVENT);
    walkers_calls_fd(walkers, BPF_PROG_TYPE_RAW_TRACEPOINT);
}

static gboolean has_ended(gpointer tid, gpointer parked, gpointer unused)
{
    return getpgid(GPOINTER_TO_INT(tid)) < 0;
}

/* It is named now, since its functions may be forgotten before the wait is over. */
static void park(void *context, const struct walk_header *walk)
{
    struct walkers *walkers = context;
    g_hash_table_remove(walkers->parked, GINT_TO_POINTER(walk->tid));
    if (g_hash_table_size(walkers->parked) == MAX_PARKED)
        return;
    const GString *data = namer_name(walkers->namer, find_subject(walkers, walk->pid), walk);
    struct parked *parked = g_malloc(sizeof *parked + data->len);
    *parked = (struct parked){walk->time, data->len};
    memcpy(parked->data, data->str, data->len);
    g_hash_table_insert(walkers->parked, GINT_TO_POINTER(walk->tid), parked);
}

void walkers_drain(struct walkers *walkers, int64_t taken)
{
    if (!walkers)
        return;
    if (taken - walkers->swept > SWEEP_INTERVAL) {
        g_hash_table_foreach_remove(walkers->parked, has_ended, NULL);
        walkers->swept = taken;
    }
    backlog_forget(walkers->backlog, taken, park, walkers);
    functions_age(walkers->functions, taken);
    struct walk_losses losses = {0};
    if (walkers->kernel)
        losses = kernel_walkers_drain(walkers->kernel);
    if (losses.first)
        backlog_note_losses(walkers->backlog, losses);
}

/* ---- From outside ---------------------------------------------------------------------------- */

void walkers_look(struct walkers *walkers, int32_t pid, int32_t tid, uint64_t sp, uint64_t pc,
                  int64_t time)
{
    struct subject *subject = walkers ? find_subject(walkers, pid) : NULL;
    if (!subject)
        return;
    size_t size;
    const struct walk_header *walked =
        inspector_walk(walkers->inspector, subject, process_inner_pid(tid), sp, &size);
    g_autofree struct walk_header *record = g_memdup2(walked, size);
    record->tid = tid;
    record->pc = pc;
    record->time = time;
    record->since = INT64_MAX; /* It belongs to no earlier sample. */
    backlog_add(walkers->backlog, record, size);
}

/* ---- Joining --------------------------------------------------------------------------------- */

static uint64_t register_of(const struct pav_capture *capture, unsigned number)
{
    uint64_t bit = UINT64_C(1) << arch_native()->registers[number].perf, value = 0;
    size_t index = __builtin_popcountll(capture->register_mask & (bit - 1));
    if (capture->register_mask & bit)
        memcpy(&value, (const uint8_t *)capture->registers + index * sizeof value, sizeof value);
    return value;
}

static const char *explain_absence(const struct walkers *walkers, const struct pav_capture *capture)
{
    if (walkers->excuse)
        return walkers->excuse;
    if (!backlog_was_losing(walkers->backlog, capture->time))
        return "the sample came before pavcore had found the interpreter, or the machine was held "
               "up as it was taken";
    pav_count(walkers->self->host->counter(walkers->self, "lost-interpreter-stacks"), 1);
    return "stacks came faster than they were read; narrow the rule, or sample less often";
}

static void give(struct pav_capture *capture, const GString *data)
{
    capture->runtime_data = data->str;
    capture->runtime_data_size = data->len;
}

static void join(struct walkers *walkers, struct pav_capture *capture,
                 const struct walk_header *(*find)(const struct backlog *backlog,
                                                   const struct walk_header *sample))
{
    if (!capture->registers || !arch_native())
        return;
    struct subject *subject = find_subject(walkers, capture->pid);
    struct walk_header sample = {.tid = capture->tid,
                                 .sp = register_of(capture, arch_native()->sp),
                                 .pc = register_of(capture, arch_native()->pc),
                                 .time = capture->time};
    const struct walk_header *walk = find(walkers->backlog, &sample);
    if (walk)
        give(capture, namer_name(walkers->namer, subject, walk));
    else if (subject)
        give(capture, namer_excuse(walkers->namer, explain_absence(walkers, capture)));
}

void walkers_join_earlier(struct walkers *walkers, struct pav_capture *capture)
{
    join(walkers, capture, backlog_find_earlier);
}

void walkers_join_later(struct walkers *walkers, struct pav_capture *capture)
{
    join(walkers, capture, backlog_find_later);
}

void walkers_join_none(struct walkers *walkers, struct pav_capture *capture)
{
    const char *cause = walkers->excuse
                            ? walkers->excuse
                            : "this event is not read by a BPF program; --check says why";
    if (find_subject(walkers, capture->pid))
        give(capture, namer_excuse(walkers->namer, cause));
}

void walkers_join_requested(struct walkers *walkers, struct pav_capture *capture, int64_t time)
{
    struct subject *subject = find_subject(walkers, capture->pid);
    const struct parked *parked =
        g_hash_table_lookup(walkers->parked, GINT_TO_POINTER(capture->tid));
    const struct walk_header *walk = backlog_find_requested(
        walkers->backlog, &(struct walk_header){.tid = capture->tid, .time = time});
    const char *cause = walkers->excuse ? walkers->excuse
                                        : "the wait began before pavcore had found the "
                                          "interpreter, or was one of thousands a second";
    if (walk) {
        give(capture, namer_name(walkers->namer, subject, walk));
    } else if (parked && parked->time == time) {
        capture->runtime_data = parked->data;
        capture->runtime_data_size = parked->size;
    } else if (subject) {
        give(capture, namer_excuse(walkers->namer, cause));
    }
}
