/* The io-merge detector: pairs each transfer with the one before it, and joins pairs into runs. */
#include "pair.h"

#include "common/io/event.h"

#include <inttypes.h>

enum column {
    EFFECTS = 1,
    ACCESS,
    FILE_ID,
    OFFSET,
    BYTES,
    START,
    DURATION,
    FILE_NAME,
    HOST,
    PID,
    TID
};

enum { LAYERS = IO_EFFECT_STDIO | IO_EFFECT_MPI };

struct detector {
    struct pav_instance *self;
    struct savings savings;
    struct access_table accesses;
    struct name_table names;
    struct pav_writer *writer;
    const struct pav_event *pair_event;
    int64_t max_size;
    int64_t interval; /* 0 for recordings. */
    int64_t next_look;
    bool all_files;
    uint64_t *categories[N_CATEGORIES];
    uint64_t *omitted;
};

static int64_t number_at(const struct pav_batch *batch, enum column column, uint32_t row)
{
    return io_number(&batch->columns[column][row]);
}

static struct call read_call(const struct pav_batch *batch, uint32_t row, uint32_t effects)
{
    int64_t start = MAX(number_at(batch, START, row), 0);
    int64_t duration = CLAMP(number_at(batch, DURATION, row), 0, INT64_MAX - start);
    return (struct call){
        .touch = {start, start + duration, number_at(batch, OFFSET, row),
                  number_at(batch, BYTES, row), effects},
        .event = batch->events[row],
        .time = batch->times[row],
        .pid = number_at(batch, PID, row),
        .tid = number_at(batch, TID, row),
        .file = &batch->columns[FILE_NAME][row],
        .host = &batch->columns[HOST][row],
    };
}

static bool makes_pair(const struct access *access, const struct call *call)
{
    const struct touch *first = &access->verdict.first, *second = &call->touch;
    uint32_t shared = first->effects & second->effects;
    if (!(shared & IO_EFFECT_TRANSFERS) || access->pid != call->pid || access->tid != call->tid)
        return false;
    if (first->offset != IO_UNKNOWN && second->offset != IO_UNKNOWN)
        return second->offset - first->offset == first->bytes;
    return shared & (IO_EFFECT_AT_CURSOR | IO_EFFECT_APPENDS);
}

static void add_to_run(struct run *run, const struct touch *call)
{
    uint64_t duration = call->end - call->start;
    run->shortest = run->calls++ == 0 ? duration : MIN(run->shortest, duration);
    run->bytes += call->bytes;
    run->duration += duration;
}

static const char *text_of(const struct pav_value *value, const char *fallback)
{
    return value->kind == PAV_TEXT ? value->as.text : fallback;
}

/* Under load a live source loses most stacks, so a run tries later calls, ever more rarely. */
static void find_stack(struct pav_instance *self, struct run *run, const struct pav_batch *batch,
                       uint32_t row)
{
    enum { TRIES_PER_DOUBLING = 256 };
    if (self->host->row_has_stack(run->row) || !batch->events[row]->stacks ||
        !(self->run->flags & PAV_RUN_LIVE)) {
        run->next_try = UINT64_MAX;
        return;
    }
    self->host->row_unref(run->row);
    run->row = self->host->retain(self, batch, row);
    run->next_try = run->calls + 1 + run->calls / TRIES_PER_DOUBLING;
}

static void take_pair(struct detector *detector, struct access *access, const struct call *second,
                      const struct pav_batch *batch, uint32_t row)
{
    const struct touch *first = &access->verdict.first;
    uint32_t layers = (first->effects | second->touch.effects) & LAYERS;
    if (!access->total || layers != access->layers) {
        access_end_run(&detector->accesses, access);
        access->layers = layers;
        access->total = savings_total(&detector->savings, text_of(second->host, NULL),
                                      text_of(second->file, ""), io_layer_name(layers));
    }
    enum reason reason = verdict_reach(&access->verdict, &second->touch);
    if (access->name && name_use_conflicts(access->name, access->host, second->touch.effects))
        reason = MAX(reason, OTHER_HOST);
    enum category category = reason_category(reason);
    pav_count(detector->categories[category], 1);
    access->total->pairs[category]++;
    access->total->bytes += second->touch.bytes;
    if (detector->pair_event->rows)
        pair_write(detector->writer, detector->pair_event, access, second, reason);

    if (category == CANNOT_MERGE || category == CANNOT_TELL) {
        access->total->obstacle = MAX(access->total->obstacle, reason);
        access_end_run(&detector->accesses, access);
        return;
    }
    struct run *run = &access->run;
    if (!run->row) {
        *run = (struct run){.row = detector->self->host->retain(detector->self, batch, row),
                            .time = access->time,
                            .offset = first->offset,
                            .effects = first->effects | layers};
        add_to_run(run, first);
    } else if (run->calls >= run->next_try) {
        find_stack(detector->self, run, batch, row);
    }
    add_to_run(run, &second->touch);
    run->reason = MAX(run->reason, reason);
}

/* `access` may be NULL; if not, it spares its later calls the look-up. */
static void note_host(struct detector *detector, struct access *access, const struct call *call,
                      int64_t file_id)
{
    if (access && access->name) {
        name_use_add(access->name, access->host, call->touch.effects);
        return;
    }
    if (call->host->kind != PAV_TEXT || call->file->kind != PAV_TEXT ||
        !io_file_is_identified(file_id))
        return;
    struct name_use *name = name_table_get(&detector->names, call->file->as.text);
    GQuark host = g_quark_from_string(call->host->as.text);
    name_use_add(name, host, call->touch.effects);
    if (access) {
        access->name = name;
        access->host = host;
    }
}

static void take_call(struct detector *detector, const struct pav_batch *batch, uint32_t row,
                      uint32_t effects)
{
    struct access_table *table = &detector->accesses;
    struct call call = read_call(batch, row, effects);
    uint64_t id = number_at(batch, ACCESS, row), file_id = number_at(batch, FILE_ID, row);
    struct access *access = access_find(table, id);
    note_host(detector, access, &call, (int64_t)file_id);

    bool too_large = call.touch.bytes > detector->max_size;
    if (effects & IO_EFFECT_ENDS_RUN || (effects & IO_EFFECT_TRANSFERS && too_large)) {
        if (access)
            access_end(table, g_steal_pointer(&access));
    } else if (effects & IO_EFFECT_TRANSFERS && call.touch.bytes > 0) {
        if (!access)
            access = access_add(table, id, file_id);
        else if (makes_pair(access, &call))
            take_pair(detector, access, &call, batch, row);
        else
            access_end_run(table, access);
        access_wait(access, &call.touch);
        access->event = call.event;
        access->time = call.time;
        access->pid = call.pid;
        access->tid = call.tid;
    }

    struct file *file = access ? access->file : access_table_file(table, file_id);
    if (file && verdict_heeds(effects))
        file_observe(file, id, &call.touch);
}

static int32_t consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct detector *detector = self->state;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        int64_t effects = number_at(batch, EFFECTS, row);
        if (effects < 0 || effects & IO_EFFECT_NESTED || number_at(batch, ACCESS, row) < 0)
            continue;
        if (!(effects & IO_EFFECT_SPECIAL) || detector->all_files)
            take_call(detector, batch, row, (uint32_t)effects);
        else if (effects & IO_EFFECT_TRANSFERS)
            pav_count(detector->omitted, 1);
    }
    pav_writer_flush(detector->writer);
    return PAV_OK;
}

/* A live program may never end a run, and its user should not have to wait for that. */
static int32_t advance(struct pav_instance *self, int64_t time)
{
    struct detector *detector = self->state;
    if (detector->interval == 0 || time < detector->next_look)
        return PAV_OK;
    detector->next_look = time + detector->interval / 10;
    for (GList *link = detector->accesses.by_use.tail; link; link = link->prev) {
        struct access *access = link->data;
        if (time - access->run.time >= detector->interval)
            access_end_run(&detector->accesses, access);
    }
    return PAV_OK;
}

static void lost(struct pav_instance *self, const struct pav_loss *loss)
{
    struct detector *detector = self->state;
    access_table_end_all(&detector->accesses);
}

static int32_t finish(struct pav_instance *self)
{
    struct detector *detector = self->state;
    access_table_end_all(&detector->accesses);
    savings_publish(&detector->savings);
    uint64_t *const *pairs = detector->categories;
    pav_log(
        self, PAV_LOG_SUMMARY,
        "pairs of small calls: %" PRIu64 " can be merged, %" PRIu64 " cannot, %" PRIu64 " unsure",
        *pairs[CAN_MERGE] + *pairs[CAN_MERGE_DESPITE], *pairs[CANNOT_MERGE], *pairs[CANNOT_TELL]);
    if (*detector->omitted > 0)
        pav_log(self, PAV_LOG_SUMMARY,
                "calls on pipes, sockets and devices: %" PRIu64
                " left out; --set %s.all-files=true takes them",
                *detector->omitted, self->name);
    return PAV_OK;
}

static void subscribe(struct pav_instance *self)
{
    static const char *const fields[] = {
        [EFFECTS] = "effects",   [ACCESS] = "access",  [FILE_ID] = "file_id",
        [OFFSET] = "offset",     [BYTES] = "bytes",    [START] = "time_start",
        [DURATION] = "duration", [FILE_NAME] = "file", [HOST] = "hostname",
    };
    const struct pav_host *host = self->host;
    uint32_t input =
        host->subscribe(self, self->subject ? NULL : IO_EVENT_PREFIX "*", PAV_INPUT_MAIN);
    for (size_t column = EFFECTS; column < G_N_ELEMENTS(fields); column++)
        host->want(self, input, fields[column], PAV_ROLE_NONE, 0);
    host->want(self, input, NULL, PAV_ROLE_PID, 0);
    host->want(self, input, NULL, PAV_ROLE_TID, 0);
}

static int32_t create(struct pav_instance *self)
{
    struct detector *detector = self->state;
    int64_t max_size = pav_option_int(self, "max-size");
    *detector = (struct detector){
        .self = self,
        .writer = pav_writer_new(self),
        .max_size = max_size > 0 ? max_size : INT64_MAX,
        .interval = self->run->flags & PAV_RUN_LIVE ? pav_option_int(self, "interval") : 0,
        .all_files = pav_option_bool(self, "all-files"),
        .omitted = self->host->counter(self, "omitted-calls"),
    };
    savings_init(&detector->savings, self);
    name_table_init(&detector->names);
    access_table_init(&detector->accesses, &detector->savings);
    for (int category = 0; category < N_CATEGORIES; category++) {
        g_autofree char *name = g_strdup_printf("category%d", category);
        detector->categories[category] = self->host->counter(self, name);
    }
    subscribe(self);
    detector->pair_event = pair_declare(self);
    return detector->pair_event ? PAV_OK : PAV_ERROR;
}

static void destroy(struct pav_instance *self)
{
    struct detector *detector = self->state;
    if (!detector->self)
        return;
    access_table_clear(&detector->accesses);
    name_table_clear(&detector->names);
    savings_clear(&detector->savings);
    pav_writer_free(detector->writer);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "max-size", .type = PAV_OPTION_SIZE, .fallback = "4095", .minimum = "0",
               .help = "The largest call that counts as small; 0 for any size"),
    PAV_OPTION(.name = "min-calls", .type = PAV_OPTION_INT, .fallback = "2", .minimum = "2",
               .help = "The shortest run that is a finding. Counters and tables take all"),
    PAV_OPTION(.name = "all-files", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "Take pipes, sockets and devices too"),
    PAV_OPTION(.name = "top", .type = PAV_OPTION_INT, .fallback = "30", .minimum = "1",
               .maximum = "100000", .help = "How many files each closing table shows"),
    PAV_OPTION(.name = "interval", .type = PAV_OPTION_DURATION, .fallback = "10s", .minimum = "0s",
               .maximum = "86400s",
               .help = "When live, report a run that is this old and start another; 0 for never"),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const char *const offers[] = {IO_PAIR_EVENT, NULL};
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .name = "io-merge",
        .summary = "Finds runs of small reads or writes that fewer calls could replace",
        .options = options,
        .offers = offers,
        .state_size = sizeof(struct detector),
        .create = create,
        .finish = finish,
        .destroy = destroy,
        .lost = lost,
        .consume = consume,
        .advance = advance,
    };
    return &plugin;
}
