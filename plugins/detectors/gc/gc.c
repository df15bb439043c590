/* The gc detector: turns each runtime's own signs of a collection into `gc:pause`. */
#include "collectors.h"

enum column { VALUE, PID, TID, COMM };
enum { MAX_OPEN_PAUSES = 4096 };

struct pause {
    int64_t start;
    unsigned depth;
    bool is_proven;
    const struct pav_row *row; /* Of its beginning, if stacks are wanted. */
    const struct pav_host *host;
};

struct detector {
    GArray *triggers;   /* One for each input. */
    GHashTable *pauses; /* By thread or, where they migrate, by process. */
    const struct pav_event *event;
    struct pav_writer *writer;
};

static const struct pav_field fields[] = {
    PAV_FIELD(.name = "duration", .kind = PAV_INT, .flags = PAV_FIELD_DEFAULT, .unit = "ns"),
    PAV_FIELD(.name = "runtime", .kind = PAV_TEXT, .flags = PAV_FIELD_LABEL,
              .help = "python, java, node, dotnet or go"),
    PAV_FIELD(.name = "pid", .kind = PAV_INT, .role = PAV_ROLE_PID),
    PAV_FIELD(.name = "tid", .kind = PAV_INT, .role = PAV_ROLE_TID),
    PAV_FIELD(.name = "comm", .kind = PAV_TEXT, .role = PAV_ROLE_COMM),
    {0},
};

static void pause_free(void *data)
{
    struct pause *pause = data;
    if (pause->row)
        pause->host->row_unref(pause->row);
    g_free(pause);
}

static const struct trigger *trigger_of(const struct detector *detector, uint32_t input)
{
    return &g_array_index(detector->triggers, struct trigger, input);
}

static void emit(struct pav_instance *self, const struct pav_batch *batch, uint32_t row,
                 struct pav_value duration, const struct pav_row *beginning)
{
    struct detector *detector = self->state;
    struct pav_value values[] = {duration, pav_text(trigger_of(detector, batch->ids[row])->runtime),
                                 batch->columns[PID][row], batch->columns[TID][row],
                                 batch->columns[COMM][row]};
    pav_writer_add(detector->writer, detector->event, batch->times[row], values,
                   beginning ? pav_stack_of_row(self, beginning) : NULL);
}

static void begin(struct pav_instance *self, const struct pav_batch *batch, uint32_t row, void *key)
{
    struct detector *detector = self->state;
    /* Only a process that dies in a pause leaves one behind. */
    if (g_hash_table_size(detector->pauses) == MAX_OPEN_PAUSES) {
        g_hash_table_remove_all(detector->pauses);
        pav_count(self->host->counter(self, "forgotten-pauses"), MAX_OPEN_PAUSES);
    }
    struct pause *pause = g_new(struct pause, 1);
    *pause = (struct pause){
        .start = batch->times[row],
        .is_proven = !trigger_of(detector, batch->ids[row])->needs_proof,
        .row = detector->event->stacks ? self->host->retain(self, batch, row) : NULL,
        .host = self->host,
    };
    g_hash_table_insert(detector->pauses, key, pause);
}

static void take(struct pav_instance *self, const struct pav_batch *batch, uint32_t row)
{
    struct detector *detector = self->state;
    const struct trigger *trigger = trigger_of(detector, batch->ids[row]);
    void *key = GINT_TO_POINTER(batch->columns[trigger->may_migrate ? PID : TID][row].as.i);
    struct pause *pause = g_hash_table_lookup(detector->pauses, key);
    if (trigger->role == ROLE_WHOLE) {
        emit(self, batch, row, batch->columns[VALUE][row], NULL);
    } else if (trigger->role == ROLE_BEGIN && pause && trigger->may_nest) {
        pause->depth++;
    } else if (trigger->role == ROLE_BEGIN) {
        begin(self, batch, row, key);
    } else if (pause && trigger->role == ROLE_PROOF) {
        pause->is_proven = true;
    } else if (pause && pause->depth-- == 0) {
        if (pause->is_proven)
            emit(self, batch, row, pav_int(batch->times[row] - pause->start), pause->row);
        g_hash_table_remove(detector->pauses, key);
    }
}

static int32_t gc_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct detector *detector = self->state;
    for (uint32_t row = 0; row < batch->n_rows; row++)
        take(self, batch, row);
    pav_writer_flush(detector->writer);
    return PAV_OK;
}

static void gc_lost(struct pav_instance *self, const struct pav_loss *loss)
{
    struct detector *detector = self->state;
    g_hash_table_remove_all(detector->pauses);
}

static int32_t gc_create(struct pav_instance *self)
{
    struct detector *detector = self->state;
    detector->pauses = g_hash_table_new_full(NULL, NULL, NULL, pause_free);
    detector->writer = pav_writer_new(self);
    detector->triggers = collectors_find(self);
    if (!detector->triggers)
        return PAV_ERROR;
    for (guint i = 0; i < detector->triggers->len; i++) {
        uint32_t input = self->host->subscribe(self, trigger_of(detector, i)->event, 0);
        self->host->want(self, input, NULL, PAV_ROLE_PID, 0);
        self->host->want(self, input, NULL, PAV_ROLE_TID, 0);
        self->host->want(self, input, NULL, PAV_ROLE_COMM, 0);
        /* Its own rows have to be in time order, whichever source they come from. */
        self->host->add_flags(self, input, PAV_INPUT_ORDERED);
    }
    detector->event = self->host->declare(
        self, &(struct pav_declaration){sizeof(struct pav_declaration), .name = "gc:pause",
                                        .help = "a garbage collector stopped the program",
                                        .fields = fields});
    return detector->event ? PAV_OK : PAV_ERROR;
}

static int32_t gc_prepare(struct pav_instance *self)
{
    const struct detector *detector = self->state;
    for (guint i = 0; detector->event->stacks && i < detector->triggers->len; i++)
        if (trigger_of(detector, i)->role == ROLE_BEGIN)
            self->host->add_flags(self, i, PAV_INPUT_STACKS);
    return PAV_OK;
}

static void gc_destroy(struct pav_instance *self)
{
    struct detector *detector = self->state;
    g_clear_pointer(&detector->pauses, g_hash_table_unref);
    g_clear_pointer(&detector->triggers, g_array_unref);
    pav_writer_free(detector->writer);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const char *const offers[] = {"gc:pause", NULL};
    static const struct pav_option options[] = {
        PAV_OPTION(.name = "runtime", .type = PAV_OPTION_LIST,
                   .help = "The files that hold the runtimes: libjvm.so, libcoreclr.so, libpython, "
                           "or the executable of Python, Node or a Go program. By default they are "
                           "looked for in the target."),
        {0},
    };
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .name = "gc",
        .summary = "Garbage collection pauses of Python, Java, Node, .NET and Go, as gc:pause",
        .options = options,
        .offers = offers,
        .state_size = sizeof(struct detector),
        .create = gc_create,
        .prepare = gc_prepare,
        .destroy = gc_destroy,
        .lost = gc_lost,
        .consume = gc_consume,
    };
    return &plugin;
}
