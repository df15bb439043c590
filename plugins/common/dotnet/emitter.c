#include "emitter.h"

enum { MOST_VALUES = DOTNET_MAX_FIELDS + DOTNET_N_SLOTS };

struct dotnet_emitter {
    struct pav_instance *self;
    const struct dotnet_catalog *catalog;
    int32_t status;
    int64_t time;
    uint64_t *late;

    uint32_t n_rows;
    int64_t times[PAV_BATCH_ROWS];
    uint32_t ids[PAV_BATCH_ROWS];
    struct dotnet_event events[PAV_BATCH_ROWS];
    uint8_t pauses[PAV_BATCH_ROWS][DOTNET_PAUSE_SIZE];
    struct pav_value *columns[MOST_VALUES]; /* Each is made when it is first wanted. */
    GPtrArray *texts;                       /* What this batch's values point to. */
    struct pav_value decoded[MOST_VALUES];  /* Of the event at hand. */
};

struct dotnet_emitter *dotnet_emitter_new(struct pav_instance *self,
                                          const struct dotnet_catalog *catalog)
{
    struct dotnet_emitter *emitter = g_new0(struct dotnet_emitter, 1);
    emitter->self = self;
    emitter->catalog = catalog;
    emitter->time = INT64_MIN;
    emitter->late = self->host->counter(self, "late-events");
    emitter->texts = g_ptr_array_new_with_free_func(g_free);
    return emitter;
}

void dotnet_emitter_free(struct dotnet_emitter *emitter)
{
    for (size_t i = 0; i < MOST_VALUES; i++)
        g_free(emitter->columns[i]);
    g_ptr_array_unref(emitter->texts);
    g_free(emitter);
}

static struct pav_value context_value(const struct dotnet_event *event, enum dotnet_slot slot)
{
    switch (slot) {
    case DOTNET_SLOT_PID:
        return pav_int(event->process->pid);
    case DOTNET_SLOT_TID:
        return pav_int((int64_t)event->tid);
    case DOTNET_SLOT_COMM:
        return pav_text(event->process->name);
    case DOTNET_SLOT_CPU:
        return event->cpu < 0 ? pav_none() : pav_int(event->cpu);
    default:
        return pav_none();
    }
}

/* The payload has to be split as far as this field. */
static struct pav_value field_value(struct dotnet_emitter *emitter,
                                    const struct dotnet_event *event, uint32_t field)
{
    const struct dotnet_layout *layout = &event->type->layout;
    uint32_t slot = event->type->slots[field];
    if (slot >= layout->n_fields)
        return context_value(event, slot - layout->n_fields);
    const struct pav_value *value = &emitter->decoded[slot];
    if (value->kind != PAV_BYTES)
        return *value;
    char *text = dotnet_payload_text(&event->payload, &layout->fields[slot], value);
    g_ptr_array_add(emitter->texts, text);
    return pav_text(text);
}

static void expand_row(void *context, uint32_t row, struct pav_value *values)
{
    struct dotnet_emitter *emitter = context;
    struct dotnet_event *event = &emitter->events[row];
    const struct dotnet_type *type = event->type;
    dotnet_payload_split(&event->payload, &type->layout, type->layout.n_fields, emitter->decoded);
    for (uint32_t field = 0; field < type->event->n_fields; field++)
        values[field] = field_value(emitter, event, field);
}

static struct pav_stack *stack_of_row(void *context, uint32_t row)
{
    const struct dotnet_event *event = &((struct dotnet_emitter *)context)->events[row];
    if (event->stack_size < event->payload.pointer_size)
        return NULL;
    return dotnet_methods_stack(event->process->methods, event->time, event->stack,
                                event->stack_size, event->payload.pointer_size);
}

static void note_status(struct dotnet_emitter *emitter, int32_t status)
{
    if (emitter->status == PAV_OK)
        emitter->status = status;
}

int32_t dotnet_emitter_flush(struct dotnet_emitter *emitter)
{
    if (emitter->n_rows == 0)
        return emitter->status;
    struct pav_batch batch = {
        .size = sizeof batch,
        .n_rows = emitter->n_rows,
        .times = emitter->times,
        .ids = emitter->ids,
        .columns = (const struct pav_value *const *)emitter->columns,
        .context = emitter,
        .expand = expand_row,
        .stack = stack_of_row,
    };
    note_status(emitter, emitter->self->host->emit(emitter->self, &batch));
    emitter->n_rows = 0;
    g_ptr_array_set_size(emitter->texts, 0);
    return emitter->status;
}

/* How many of the payload's fields have to be read to get at the wanted ones. */
static uint32_t reach_of(const struct dotnet_type *type)
{
    uint32_t reach = 0;
    for (uint64_t i = 0; i < type->event->n_wanted; i++) {
        uint32_t slot = type->slots[type->event->wanted[i]];
        if (slot < type->layout.n_fields)
            reach = MAX(reach, slot + 1);
    }
    bool computed = reach > 0 && type->layout.fields[reach - 1].code == DOTNET_COMPUTED;
    return computed ? type->layout.n_fields : reach;
}

static void add_row(struct dotnet_emitter *emitter, const struct dotnet_event *source)
{
    uint32_t row = emitter->n_rows++;
    struct dotnet_event *event = &emitter->events[row];
    *event = *source;
    const struct dotnet_type *type = event->type;
    if (event->time < emitter->time)
        pav_count(emitter->late, 1);
    emitter->time = MAX(emitter->time, event->time);
    emitter->times[row] = emitter->time;
    emitter->ids[row] = type->event->id;

    dotnet_payload_split(&event->payload, &type->layout, reach_of(type), emitter->decoded);
    for (uint64_t i = 0; i < type->event->n_wanted; i++) {
        uint32_t field = type->event->wanted[i];
        if (G_UNLIKELY(!emitter->columns[field]))
            emitter->columns[field] = g_new0(struct pav_value, PAV_BATCH_ROWS);
        emitter->columns[field][row] = field_value(emitter, event, field);
    }
    if (emitter->n_rows == PAV_BATCH_ROWS)
        dotnet_emitter_flush(emitter);
}

static void track_pause(struct dotnet_emitter *emitter, const struct dotnet_event *event)
{
    struct dotnet_event pause = *event;
    uint8_t *payload = emitter->pauses[emitter->n_rows];
    pause.payload.data = payload;
    pause.payload.size = dotnet_pause_step(&event->process->pause, event, payload);
    if (pause.payload.size == 0)
        return;
    pause.type = dotnet_catalog_wanted(emitter->catalog, dotnet_pause_event);
    if (pause.type)
        add_row(emitter, &pause);
}

void dotnet_emitter_add(struct dotnet_emitter *emitter, const struct dotnet_event *event)
{
    if (event->type->event->rows)
        add_row(emitter, event);
    if (event->type->use >= DOTNET_USE_SUSPEND)
        track_pause(emitter, event);
}

void dotnet_emitter_lose(struct dotnet_emitter *emitter, int64_t time, uint64_t events)
{
    dotnet_emitter_flush(emitter);
    emitter->time = MAX(emitter->time, time);
    emitter->self->host->lose(emitter->self, emitter->time, events);
}

void dotnet_emitter_advance(struct dotnet_emitter *emitter, int64_t time)
{
    dotnet_emitter_flush(emitter);
    emitter->time = MAX(emitter->time, time);
    note_status(emitter, emitter->self->host->advance(emitter->self, emitter->time));
}

int64_t dotnet_emitter_time(const struct dotnet_emitter *emitter)
{
    return emitter->time;
}
