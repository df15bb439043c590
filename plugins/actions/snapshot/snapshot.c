/* Keeps the latest seconds of the profile and the events, and saves them when a rule fires. */
#include <pavcore/helpers.h>

#include "common/profile/profile.h"
#include "excerpt.h"
#include "findings.h"

/* A finding may come this long after its time, as that of a window or of a slow source does. */
#define LATENESS (5 * PAV_SECOND)

/* The last snapshot that a detector has asked for. */
struct last_snapshot {
    int64_t time;
    int64_t to;
    char *path; /* NULL if it could not be written. */
};

struct snapshot {
    struct history history;
    struct journal journal;
    struct folder folder;
    int64_t before, after, cooldown;
    GQueue held;      /* Findings whose snapshot is not over yet, and those behind them. */
    GHashTable *last; /* By detector. */
    uint64_t *written;
};

static void last_snapshot_free(void *last)
{
    g_free(((struct last_snapshot *)last)->path);
    g_free(last);
}

/* A verdict on the whole run has no time of its own. */
static int64_t time_of(const struct snapshot *snapshot, const struct pav_finding *finding)
{
    return finding->time || finding->row ? finding->time : snapshot->history.now;
}

/* Returns the path of the recording, or NULL. */
static char *write_files(struct pav_instance *self, const struct pav_finding *finding, int64_t to)
{
    struct snapshot *snapshot = self->state;
    const struct pav_run *run = self->run;
    int64_t time = time_of(snapshot, finding);
    int64_t from = MIN(MAX(time - snapshot->before, run->origin), time);
    g_autoptr(GPtrArray) spans = history_select(&snapshot->history, TIMELINE_NO_TID, from, to);
    struct excerpt excerpt = {self, &snapshot->history, &snapshot->journal, finding, from, to,
                              spans};

    int64_t unix_time = run->origin_unix > 0 ? run->origin_unix + (time - run->origin)
                                             : g_get_real_time() * PAV_MICROSECOND;
    struct draft *draft = draft_new(&snapshot->folder, unix_time, finding->detector);
    /* The recording comes last, so whoever sees it appear has both. */
    draft_begin_file(draft, SNAPSHOT_PAGE_SUFFIX);
    excerpt_write_page(&excerpt, draft);
    draft_begin_file(draft, SNAPSHOT_RECORDING_SUFFIX);
    excerpt_write_recording(&excerpt, draft);
    g_autofree char *stem = draft_publish(draft);
    pav_count(stem ? snapshot->written : self->host->counter(self, "failed"), 1);
    if (!stem)
        return NULL;
    pav_log(self, PAV_LOG_NOTE, "wrote %s" SNAPSHOT_RECORDING_SUFFIX " and %s" SNAPSHOT_PAGE_SUFFIX,
            stem, stem);
    return g_strconcat(stem, SNAPSHOT_RECORDING_SUFFIX, NULL);
}

/* NULL unless the finding falls into the cooldown of its detector's last snapshot. */
static const struct last_snapshot *find_recent(const struct snapshot *snapshot,
                                               const struct pav_finding *finding)
{
    const struct last_snapshot *last = g_hash_table_lookup(snapshot->last, finding->detector);
    return last && time_of(snapshot, finding) - last->time < snapshot->cooldown ? last : NULL;
}

/* A finding in the cooldown gets the path of the last snapshot, if it happened within that. */
static void serve(struct pav_instance *self, const struct pav_finding *finding, bool is_cut_short)
{
    struct snapshot *snapshot = self->state;
    int64_t time = time_of(snapshot, finding);
    const struct last_snapshot *last = find_recent(snapshot, finding);
    if (last) {
        pav_count(self->host->counter(self, "cooled-down"), 1);
    } else {
        int64_t to = time + snapshot->after;
        to = is_cut_short ? CLAMP(snapshot->history.now, time, to) : to;
        struct last_snapshot taken = {time, to, write_files(self, finding, to)};
        last = g_memdup2(&taken, sizeof taken);
        g_hash_table_insert(snapshot->last, g_strdup(finding->detector), (void *)last);
    }
    if (last->path && time <= last->to)
        self->host->annotate(self, finding,
                             &(struct pav_annotation){.size = sizeof(struct pav_annotation),
                                                      .name = "snapshot",
                                                      .text = last->path});
}

static bool is_ready(struct pav_instance *self, const struct pav_finding *finding)
{
    struct snapshot *snapshot = self->state;
    bool is_all_in = !(self->run->flags & PAV_RUN_LIVE) && snapshot->after == 0;
    return is_all_in || find_recent(snapshot, finding) ||
           history_has_reached(&snapshot->history, time_of(snapshot, finding) + snapshot->after);
}

static void release_held(struct pav_instance *self, bool all)
{
    struct snapshot *snapshot = self->state;
    for (const struct pav_finding *finding; (finding = g_queue_peek_head(&snapshot->held));) {
        bool is_cut_short = !is_ready(self, finding);
        if (is_cut_short && !all)
            return;
        serve(self, g_queue_pop_head(&snapshot->held), is_cut_short);
        self->host->release(self, finding);
    }
}

static int32_t snapshot_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    enum { MAX_HELD = 65536 };
    struct snapshot *snapshot = self->state;
    journal_add_finding(&snapshot->journal, finding, time_of(snapshot, finding));
    self->host->hold(self, finding);
    g_queue_push_tail(&snapshot->held, (void *)finding);
    release_held(self, snapshot->held.length >= MAX_HELD);
    return PAV_OK;
}

static int32_t snapshot_row(struct pav_instance *self, const struct pav_row *row)
{
    struct snapshot *snapshot = self->state;
    const char *name = row->event->name;
    if (!history_row(&snapshot->history, row) && !g_str_has_prefix(name, PROFILE_PREFIX) &&
        !g_str_has_prefix(name, TIMELINE_PREFIX))
        journal_add(&snapshot->journal, row);
    release_held(self, false);
    return PAV_OK;
}

static int32_t snapshot_measurement(struct pav_instance *self, const struct pav_finding *result)
{
    journal_add_reading(&((struct snapshot *)self->state)->journal, result->row);
    return PAV_OK;
}

static int32_t snapshot_tick(struct pav_instance *self)
{
    release_held(self, false);
    return PAV_OK;
}

static int32_t snapshot_finish(struct pav_instance *self)
{
    release_held(self, true);
    return PAV_OK;
}

static int32_t snapshot_create(struct pav_instance *self)
{
    struct snapshot *snapshot = self->state;
    snapshot->before = pav_option_int(self, "before");
    snapshot->after = pav_option_int(self, "after");
    snapshot->cooldown = pav_option_int(self, "cooldown");
    snapshot->last = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, last_snapshot_free);
    snapshot->written = self->host->counter(self, "written");
    self->host->limit_hold(self, snapshot->after + PAV_HOLD_LIMIT);
    int64_t age = snapshot->before + snapshot->after + LATENESS;
    size_t memory = history_memory_option(self);
    self->host->subscribe(self, "*", PAV_INPUT_PASSIVE | PAV_INPUT_BYSTANDER);
    journal_init(&snapshot->journal, self, age, memory / 2);
    history_init(&snapshot->history, self, age, memory / 2);
    return folder_init(&snapshot->folder, self);
}

static int32_t snapshot_bind(struct pav_instance *self, uint32_t input,
                             const struct pav_event *event, int32_t field)
{
    history_bind(&((struct snapshot *)self->state)->history, input);
    return input == INPUT_EVENTS && g_str_has_prefix(event->name, PROFILE_PREFIX) ? PAV_NO : PAV_OK;
}

static void snapshot_lost(struct pav_instance *self, const struct pav_loss *loss)
{
    history_lost(&((struct snapshot *)self->state)->history, loss);
}

static void snapshot_destroy(struct pav_instance *self)
{
    struct snapshot *snapshot = self->state;
    g_queue_clear(&snapshot->held);
    g_clear_pointer(&snapshot->last, g_hash_table_unref);
    folder_clear(&snapshot->folder);
    journal_clear(&snapshot->journal);
    history_clear(&snapshot->history);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "before", .type = PAV_OPTION_DURATION, .fallback = "10s", .minimum = "1ms",
               .maximum = "24h", .help = "How much of the time before a finding is saved"),
    PAV_OPTION(.name = "after", .type = PAV_OPTION_DURATION, .fallback = "0s", .minimum = "0s",
               .maximum = "10m",
               .help =
                   "How much of the time after it. The other actions get the finding only then"),
    PAV_OPTION(.name = "folder", .type = PAV_OPTION_TEXT, .fallback = "pavcore-snapshots",
               .help = "Where snapshots go. It is made at the first one"),
    PAV_OPTION(.name = "cooldown", .type = PAV_OPTION_DURATION, .fallback = "60s", .minimum = "0s",
               .help = "After a snapshot, how long its rule gets no other"),
    PAV_OPTION(.name = "budget", .type = PAV_OPTION_SIZE, .fallback = "256MiB", .minimum = "1KiB",
               .help = "The most that the folder's snapshots take. The oldest are removed"),
    HISTORY_OPTION_MEMORY,
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .flags = PAV_PLUGIN_ANNOTATES,
        .name = "snapshot",
        .summary = "Saves the seconds before a finding, as a perf.data and as a report page",
        .options = options,
        .state_size = sizeof(struct snapshot),
        .create = snapshot_create,
        .bind = snapshot_bind,
        .finding = snapshot_finding,
        .measurement = snapshot_measurement,
        .row = snapshot_row,
        .lost = snapshot_lost,
        .tick = snapshot_tick,
        .finish = snapshot_finish,
        .destroy = snapshot_destroy,
    };
    return &plugin;
}
