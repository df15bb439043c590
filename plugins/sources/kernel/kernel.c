/* The kernel source: what the kernel does for the target, wherever that happens to run. */
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "capture.h"
#include "common/perf/cgroups.h"
#include "common/tracepoints/tracepoint.h"

enum {
    TICK_MS = 25,
    READER_NICENESS = -10 /* The target must not keep its own reader from the CPU. */
};
/* A record is stamped a little before it can be read. */
#define WRITING_TIME (2 * PAV_MILLISECOND)

struct source {
    const struct pav_event *events[N_RECORD_KINDS]; /* NULL until they are declared. */
    bool wanted[N_RECORD_KINDS];
    struct shared_state state;
    struct capture *capture;
    struct pav_writer *writer;
    struct cgroups cgroups;
    GPtrArray *waiting; /* Records that may yet be overtaken by another CPU's. */
    int64_t watermark;
    uint64_t n_untimed;
    bool has_lost;
};

static int32_t create(struct pav_instance *self)
{
    struct source *source = self->state;
    source->writer = pav_writer_new(self);
    source->waiting = g_ptr_array_new_with_free_func(g_free);
    cgroups_init(&source->cgroups, true);
    return PAV_OK;
}

static const struct pav_event *declare(struct pav_instance *self, const struct event_type *type)
{
    g_autoptr(GArray) fields = g_array_new(TRUE, TRUE, sizeof(struct pav_field));
    g_array_append_vals(fields, type->fields, type->n_fields);
    task_fields_append(fields, true);
    struct pav_declaration declaration = {.size = sizeof declaration,
                                          .flags = PAV_EVENT_ON_REQUEST,
                                          .name = type->name,
                                          .help = type->help,
                                          .fields = &g_array_index(fields, struct pav_field, 0)};
    return self->host->declare(self, &declaration);
}

static int32_t find(struct pav_instance *self, const char *name, const char *const *request)
{
    struct source *source = self->state;
    struct pav_guess guess = {.word = name};
    bool is_found = false;
    for (size_t kind = 0; kind < N_RECORD_KINDS; kind++) {
        const struct event_type *type = &event_types[kind];
        pav_guess_offer(&guess, type->name);
        if (!pav_name_matches(name, type->name))
            continue;
        if (!source->events[kind] && !(source->events[kind] = declare(self, type)))
            return PAV_ERROR;
        is_found = true;
    }
    if (is_found)
        return PAV_OK;
    return guess.best ? pav_decline(self, "did you mean %s?", guess.best) : PAV_NO;
}

static void plan_event(struct pav_instance *self, enum record_kind kind)
{
    struct source *source = self->state;
    const struct pav_event *event = source->events[kind];
    const struct pav_test *floor = event->rows->floor;
    double least = floor && pav_is_number(&floor->value) ? pav_to_double(&floor->value) : 0;
    /* Rounded down by more than a double can be off. The core makes the exact test. */
    int64_t minimum = (int64_t)(CLAMP(least, 0, (double)INT64_MAX) * (1 - 1e-12));
    source->state.min_durations[kind] = minimum;
    char text[PAV_NUMBER_TEXT];
    if (minimum)
        pav_log(self, PAV_LOG_PLAN, "%s: BPF, which drops those under %s", event->name,
                pav_number_format(&floor->value, "ns", text));
    else
        pav_log(self, PAV_LOG_PLAN, "%s: BPF, which passes on all of the target's", event->name);
}

static int32_t prepare(struct pav_instance *self)
{
    struct source *source = self->state;
    for (size_t kind = 0; kind < N_RECORD_KINDS; kind++) {
        const struct pav_event *event = source->events[kind];
        source->wanted[kind] = event && event->rows;
        if (!source->wanted[kind])
            continue;
        g_autoptr(GError) error = NULL;
        if (!ebpf_check(&error))
            return pav_fail(self, "%s needs BPF: %s", event->name, error->message);
        plan_event(self, kind);
        if (event->stacks)
            pav_log(self, PAV_LOG_WARNING,
                    "%s has no stacks; for those, put the rule on a system call or a function",
                    event->name);
    }
    return PAV_OK;
}

static int32_t start(struct pav_instance *self)
{
    struct source *source = self->state;
    g_autoptr(GError) error = NULL;
    source->capture = capture_start(self, source->wanted, &source->state, &error);
    return source->capture ? PAV_OK : pav_fail(self, "%s", error->message);
}

static void add_row(struct source *source, struct record *record)
{
    const struct event_type *type = &event_types[record->kind];
    const struct pav_event *event = source->events[record->kind];
    struct pav_value values[MAX_OWN_FIELDS + N_TASK_FIELDS], *task = values + type->n_fields;
    type->decode(record, values);
    struct owner *owner = &record->owner;
    owner->comm[sizeof owner->comm - 1] = '\0';
    task[TASK_PID] = pav_int(owner->pid);
    task[TASK_TID] = pav_int(owner->tid);
    task[TASK_COMM] = pav_text(owner->comm);
    task[TASK_CPU] = pav_int(record->cpu);
    task[TASK_CGROUP] =
        task_cgroup_is_wanted(event, type->n_fields)
            ? pav_text(cgroups_path(&source->cgroups, cgroups_id_of_v2(owner->cgroup)))
            : pav_none();
    source->n_untimed += record->kind == RECORD_TCP && record->duration == UNKNOWN_DURATION;
    source->watermark = MAX(source->watermark, record->time);
    pav_writer_add(source->writer, event, source->watermark, values, NULL);
}

static int compare_times(const void *a, const void *b)
{
    int64_t left = (*(struct record *const *)a)->time, right = (*(struct record *const *)b)->time;
    return (left > right) - (left < right);
}

/* A full ring loses what comes after the records that it holds, so the gap follows them. */
static int32_t emit_until(struct pav_instance *self, int64_t horizon)
{
    struct source *source = self->state;
    GPtrArray *waiting = source->waiting;
    uint64_t lost = capture_drain(source->capture, waiting);
    g_ptr_array_sort(waiting, compare_times);
    guint n_due = 0;
    while (n_due < waiting->len && ((struct record *)waiting->pdata[n_due])->time <= horizon)
        add_row(source, waiting->pdata[n_due++]);
    g_ptr_array_remove_range(waiting, 0, n_due);
    pav_writer_flush(source->writer);
    source->watermark = MAX(source->watermark, horizon);
    if (lost)
        self->host->lose(self, source->watermark, lost);
    source->has_lost |= lost > 0;
    return self->host->advance(self, source->watermark);
}

static void report_troubles(struct pav_instance *self)
{
    const struct source *source = self->state;
    if (source->has_lost)
        pav_log(self, PAV_LOG_WARNING,
                "events came faster than they were read, or the kernel did not tell of their ends; "
                "give the rules a limit, or set %s.buffer-size higher",
                self->name);
    if (source->n_untimed > 0)
        pav_log(self, PAV_LOG_NOTE,
                "kernel:tcp has no `duration` for %" PRIu64 " connection%s that began unwatched",
                source->n_untimed, source->n_untimed == 1 ? "" : "s");
}

static int32_t run(struct pav_instance *self)
{
    struct source *source = self->state;
    setpriority(PRIO_PROCESS, gettid(), READER_NICENESS); /* Only root may. */
    source->watermark = self->run->origin;
    int32_t status = PAV_OK;
    while (status == PAV_OK && capture_wait(source->capture, TICK_MS)) {
        status = emit_until(self, pav_now() - WRITING_TIME);
        g_autoptr(GError) error = NULL;
        if (!capture_follow(source->capture, &error))
            pav_log(self, PAV_LOG_WARNING, "%s", error->message);
    }
    int64_t end = pav_now();
    capture_stop(source->capture);
    emit_until(self, end);
    report_troubles(self);
    return status == PAV_ERROR ? PAV_ERROR : PAV_OK;
}

/* After a reload, `destroy` may come much later. */
static int32_t finish(struct pav_instance *self)
{
    g_clear_pointer(&((struct source *)self->state)->capture, capture_free);
    return PAV_OK;
}

static void destroy(struct pav_instance *self)
{
    struct source *source = self->state;
    capture_free(source->capture);
    pav_writer_free(source->writer);
    g_ptr_array_unref(source->waiting);
    cgroups_clear(&source->cgroups);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "buffer-size", .type = PAV_OPTION_SIZE, .fallback = "8MiB",
               .minimum = "16KiB", .maximum = "1GiB",
               .help = "The buffer for events, which all CPUs share."),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const char *const offers[] = {"kernel:*", NULL};
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .flags = PAV_PLUGIN_NEEDS_TARGET,
        .name = "kernel",
        .summary = "A live program's waits for a CPU, disk requests, execs and TCP connections",
        .options = options,
        .offers = offers,
        .state_size = sizeof(struct source),
        .create = create,
        .find = find,
        .prepare = prepare,
        .start = start,
        .run = run,
        .finish = finish,
        .destroy = destroy,
    };
    return &plugin;
}
