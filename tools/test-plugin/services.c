/* Stands between the plugin and the core's services. A call that breaks the contract is reported,
 * and goes no further if it could harm the core. */
#include "checker.h"

#define SOURCE (1U << PAV_SOURCE)
#define DETECTOR (1U << PAV_DETECTOR)
#define ACTION (1U << PAV_ACTION)

static const struct pav_host *real;
static atomic_long rows_held;

/* `callbacks` lists those in which the service may be called, or is NULL for any of them. */
static bool allowed(struct pav_instance *self, const char *service, unsigned kinds,
                    const char *callbacks)
{
    uint32_t kind = instance_kind(instance_of(self));
    const char *callback = current_callback();
    if (!(kinds & 1U << kind))
        breach("it called host->%s, which is not for %ss", service, kind_name(kind));
    else if (!callback)
        breach("it called host->%s from a thread of its own, not from within a callback", service);
    else if (callbacks && !strstr(callbacks, callback))
        breach("it called host->%s in `%s`; that is allowed only in: %s", service, callback,
               callbacks);
    else
        return true;
    return false;
}

static const char IN_STREAM[] = "run, consume, advance, lost, forget, finish";

static bool has_size(const char *type, uint32_t size, size_t least)
{
    if (size < least)
        breach("it passed a struct %s whose `size` is %u; set it to the struct's sizeof", type,
               size);
    return size >= least;
}

static bool is_input(struct pav_instance *self, const char *service, uint32_t input)
{
    if (input >= instance_of(self)->inputs->len)
        breach("it gave host->%s input %u, which host->subscribe never returned", service, input);
    return input < instance_of(self)->inputs->len;
}

static const struct pav_value *watch_option(struct pav_instance *self, const char *name,
                                            uint32_t index)
{
    if (!g_hash_table_contains(instance_of(self)->options, name))
        breach("it read the option \"%s\", which it does not declare", name);
    return real->option(self, name, index);
}

static uint32_t watch_subscribe(struct pav_instance *self, const char *subject, uint32_t flags)
{
    return allowed(self, "subscribe", DETECTOR | ACTION, "create, bind")
               ? real->subscribe(self, subject, flags)
               : 0;
}

static uint32_t watch_want(struct pav_instance *self, uint32_t input, const char *field,
                           uint32_t role, uint32_t flags)
{
    bool fine = allowed(self, "want", DETECTOR | ACTION, "create, bind, prepare") &&
                is_input(self, "want", input);
    return fine ? real->want(self, input, field, role, flags) : 0;
}

static uint32_t watch_compare(struct pav_instance *self, uint32_t input, uint32_t op,
                              const char *limit)
{
    bool fine =
        allowed(self, "compare", DETECTOR | ACTION, "create") && is_input(self, "compare", input);
    return fine ? real->compare(self, input, op, limit) : 0;
}

static uint32_t watch_limit(struct pav_instance *self, const char *field, struct pav_value *value)
{
    return allowed(self, "limit", DETECTOR, "create") ? real->limit(self, field, value) : 0;
}

static void watch_pair(struct pav_instance *self, const struct pav_event *begin,
                       const struct pav_event *end, uint32_t flags)
{
    if (allowed(self, "pair", DETECTOR, "prepare"))
        real->pair(self, begin, end, flags);
}

static void watch_require(struct pav_instance *self, uint32_t input, const char *field, uint32_t op,
                          const char *value)
{
    if (allowed(self, "require", DETECTOR | ACTION, "create") && is_input(self, "require", input))
        real->require(self, input, field, op, value);
}

static int32_t watch_require_where(struct pav_instance *self, uint32_t input, const char *tests)
{
    bool fine = allowed(self, "require_where", DETECTOR | ACTION, "create") &&
                is_input(self, "require_where", input);
    return fine ? real->require_where(self, input, tests) : PAV_OK;
}

static const struct pav_event *watch_declare(struct pav_instance *self,
                                             const struct pav_declaration *declaration)
{
    if (!allowed(self, "declare", SOURCE | DETECTOR, NULL) ||
        !has_size("pav_declaration", declaration->size, offsetof(struct pav_declaration, aliases)))
        return NULL;
    const struct pav_event *event = real->declare(self, declaration);
    for (uint32_t i = 0; event && i < event->n_fields; i++) {
        const struct pav_field *field = event->fields[i];
        if (!*field->name || pav_event_field(event, field->name) != (int32_t)i)
            breach("its event %s has a field with no name, or the field \"%s\" twice", event->name,
                   field->name);
        if (field->role && pav_event_role(event, field->role) != (int32_t)i)
            breach("its event %s has two fields of one role", event->name);
    }
    return event;
}

static bool check_value(const struct pav_event *event, uint32_t index,
                        const struct pav_value *value)
{
    const struct pav_field *field = event->fields[index];
    if (value->kind > PAV_BYTES ||
        (value->kind && field->kind && pav_is_string(value) != (field->kind >= PAV_TEXT)))
        breach("it emitted a value of kind %u for %s.%s, which it declared as kind %u", value->kind,
               event->name, field->name, field->kind);
    else if (value->kind == PAV_TEXT && (!value->as.text || value->as.text[value->length]))
        breach("it emitted text for %s.%s that has no NUL after `length` bytes", event->name,
               field->name);
    else
        return true;
    return false;
}

static bool check_row(struct instance *provider, const struct pav_batch *batch, uint32_t row)
{
    const GPtrArray *events = provider->graph->events;
    const struct event *event =
        batch->ids[row] < events->len ? events->pdata[batch->ids[row]] : NULL;
    if (!event || event->provider != provider) {
        breach("it emitted the id %u, which is not that of an event that it declared",
               batch->ids[row]);
        return false;
    }
    if (instance_kind(provider) == PAV_SOURCE &&
        batch->times[row] < (row ? batch->times[row - 1] : provider->watermark))
        breach("it emitted rows out of time order");
    uint64_t filled = batch->expand ? event->public.n_wanted : event->public.n_fields;
    for (uint64_t i = 0; i < filled; i++) {
        uint32_t field = batch->expand ? event->public.wanted[i] : i;
        if (!check_value(&event->public, field, &batch->columns[field][row]))
            return false;
    }
    return true;
}

static int32_t watch_emit(struct pav_instance *self, const struct pav_batch *batch)
{
    bool fine = allowed(self, "emit", SOURCE | DETECTOR, IN_STREAM) &&
                has_size("pav_batch", batch->size, offsetof(struct pav_batch, events));
    if (fine && batch->n_rows > PAV_BATCH_ROWS) {
        breach("it emitted %u rows at once; the most is PAV_BATCH_ROWS", batch->n_rows);
        fine = false;
    }
    for (uint32_t row = 0; fine && row < batch->n_rows; row++)
        fine = check_row(instance_of(self), batch, row);
    return fine ? real->emit(self, batch) : PAV_STOP;
}

static void watch_pass_over(struct pav_instance *self, const struct pav_event *event, uint64_t rows)
{
    if (allowed(self, "pass_over", SOURCE, "run"))
        real->pass_over(self, event, rows);
}

static bool is_row(const char *service, const struct pav_batch *batch, uint32_t row)
{
    if (row >= batch->n_rows)
        breach("it gave host->%s a row that is not in the batch being consumed", service);
    return row < batch->n_rows;
}

static const struct pav_row *watch_retain(struct pav_instance *self, const struct pav_batch *batch,
                                          uint32_t row)
{
    if (!allowed(self, "retain", DETECTOR, "consume") || !is_row("retain", batch, row))
        return NULL;
    rows_held++;
    return real->retain(self, batch, row);
}

static void watch_report(struct pav_instance *self, const struct pav_batch *batch, uint32_t row,
                         const struct pav_finding *finding)
{
    if (allowed(self, "report", DETECTOR, IN_STREAM) &&
        has_size("pav_finding", finding->size, offsetof(struct pav_finding, detector)) &&
        (!batch || is_row("report", batch, row)))
        real->report(self, batch, row, finding);
}

static void watch_publish(struct pav_instance *self, const struct pav_table *table)
{
    if (allowed(self, "publish", DETECTOR, IN_STREAM) &&
        has_size("pav_table", table->size, offsetof(struct pav_table, detector)))
        real->publish(self, table);
}

static void watch_set_environment(struct pav_instance *self, const char *name, const char *value)
{
    if (allowed(self, "set_environment", SOURCE, "start"))
        real->set_environment(self, name, value);
}

static const struct pav_row *watch_row_ref(const struct pav_row *row)
{
    rows_held++;
    return real->row_ref(row);
}

static void watch_row_unref(const struct pav_row *row)
{
    if (!row)
        return;
    if (rows_held <= 0) {
        breach("it called host->row_unref on a row that it holds no reference to");
        return;
    }
    rows_held--;
    real->row_unref(row);
}

void check_rows_released(void)
{
    if (rows_held > 0)
        breach("it still held rows after `destroy`; drop each with host->row_unref");
}

const struct pav_host *watched_host(const struct pav_host *host)
{
    static struct pav_host watched;
    real = host;
    watched = *host;
    watched.option = watch_option;
    watched.subscribe = watch_subscribe;
    watched.want = watch_want;
    watched.require = watch_require;
    watched.require_where = watch_require_where;
    watched.compare = watch_compare;
    watched.limit = watch_limit;
    watched.pair = watch_pair;
    watched.declare = watch_declare;
    watched.emit = watch_emit;
    watched.pass_over = watch_pass_over;
    watched.retain = watch_retain;
    watched.report = watch_report;
    watched.publish = watch_publish;
    watched.set_environment = watch_set_environment;
    watched.row_ref = watch_row_ref;
    watched.row_unref = watch_row_unref;
    return &watched;
}
