/* The latency detector: pairs the event that begins something with the one that ends it. */
#include "pairing.h"

/* Returns the number of columns. */
static uint32_t want_key(struct pav_instance *self, const struct ends *ends, enum side side)
{
    uint32_t last = 0;
    for (char **field = ends->keys[side]; *field; field++)
        last = self->host->want(self, side, *field, PAV_ROLE_NONE, 0);
    if (last == 0)
        last = self->host->want(self, side, NULL, PAV_ROLE_TID, 0);
    if (ends->pairing == PAIR_FUNCTIONS) {
        self->host->want(self, side, "function", PAV_ROLE_NONE, PAV_WANT_OPTIONAL);
        last = self->host->want(self, side, "sp", PAV_ROLE_NONE, PAV_WANT_OPTIONAL);
    }
    return last;
}

static int32_t create(struct pav_instance *self)
{
    struct latency *latency = self->state;
    const struct pav_host *host = self->host;
    calls_init(&latency->calls, host);
    latency->kinds = g_array_new(FALSE, TRUE, sizeof(struct kind));
    latency->call_numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    latency->writer = pav_writer_new(self);
    latency->values = g_array_new(FALSE, FALSE, sizeof(struct pav_value));
    latency->max_open = (uint32_t)pav_option_int(self, "max-open");
    latency->above = host->option(self, "above", 0);
    latency->pairs = host->counter(self, "pairs");
    latency->unpaired = host->counter(self, "unpaired-events");
    latency->lost = host->counter(self, "lost-pairs");
    latency->forgotten = host->counter(self, "forgotten-beginnings");
    if (ends_read(&latency->ends, self) != PAV_OK)
        return PAV_ERROR;

    for (enum side side = BEGIN; side < N_SIDES; side++) {
        bool is_main = side == BEGIN && !self->function;
        host->subscribe(self, latency->ends.events[side],
                        PAV_INPUT_ORDERED | (is_main ? PAV_INPUT_MAIN : 0));
        latency->n_key_columns = want_key(self, &latency->ends, side);
    }
    host->want(self, END, "ret", PAV_ROLE_NONE, PAV_WANT_OPTIONAL);
    return PAV_OK;
}

static char *name_result(struct pav_instance *self, const char *call)
{
    const struct ends *ends = &((struct latency *)self->state)->ends;
    if (!self->function)
        return g_strdup(self->name);
    /* Under a glob, the name says which system call it was. */
    return ends->pairing == PAIR_SYSCALLS ? g_strdup_printf("latency(syscalls:%s)", call)
                                          : g_strdup(self->subject);
}

static const struct pav_event *declare_result(struct pav_instance *self,
                                              const struct pav_event *begin, const char *call)
{
    static const struct pav_field added[N_RESULT_FIELDS] = {
        [RESULT_RET] = PAV_FIELD(.name = "ret", .help = "What the call returned"),
        [RESULT_DURATION] = PAV_FIELD(.name = "duration", .kind = PAV_INT, .unit = "ns",
                                      .flags = PAV_FIELD_DEFAULT),
    };
    g_autoptr(GArray) fields = g_array_new(TRUE, TRUE, sizeof(struct pav_field));
    for (uint32_t i = 0; i < begin->n_fields; i++) {
        struct pav_field field = *begin->fields[i];
        field.size = sizeof field;
        field.flags &= ~PAV_FIELD_DEFAULT;
        if (g_str_equal(field.name, "ret"))
            field.name = "begin_ret";
        else if (g_str_equal(field.name, "duration"))
            field.name = "begin_duration";
        g_array_append_val(fields, field);
    }
    g_array_append_vals(fields, added, N_RESULT_FIELDS);
    g_autofree char *name = name_result(self, call);
    struct pav_declaration declaration = {.size = sizeof declaration,
                                          .name = name,
                                          .fields = &g_array_index(fields, struct pav_field, 0)};
    return self->host->declare(self, &declaration);
}

static uint64_t number_call(struct latency *latency, const char *call)
{
    if (!g_hash_table_contains(latency->call_numbers, call))
        g_hash_table_insert(latency->call_numbers, g_strdup(call),
                            GUINT_TO_POINTER(g_hash_table_size(latency->call_numbers)));
    return GPOINTER_TO_UINT(g_hash_table_lookup(latency->call_numbers, call));
}

static int32_t bind(struct pav_instance *self, uint32_t side, const struct pav_event *event,
                    int32_t field)
{
    struct latency *latency = self->state;
    const struct ends *ends = &latency->ends;
    g_array_set_size(latency->kinds, MAX(latency->kinds->len, (event->id + 1) * N_SIDES));
    g_autofree char *call = ends_call_name(ends, event->name);
    struct kind *kind = kind_of(latency, event, side);
    kind->call = number_call(latency, call);
    kind->has_key_subject = self->host->names_field(self, side);

    if (kind->has_key_subject && (ends->pairing != PAIR_EVENTS || *ends->keys[side]))
        return pav_fail(self, "%s names a field, which would be a second key; leave it out",
                        ends->events[side]);
    if (!kind->has_key_subject && !*ends->keys[side] && pav_event_role(event, PAV_ROLE_TID) < 0)
        return pav_fail(self, "%s has no thread to pair it by; add key=FIELD", event->name);
    if (side == END)
        return PAV_OK;
    kind->result = declare_result(self, event, call);
    return kind->result ? PAV_OK : PAV_ERROR;
}

/* Asks of the beginnings what is asked of the results. */
static int32_t prepare(struct pav_instance *self)
{
    const struct latency *latency = self->state;
    bool has_results = false, needs_stacks = false;
    for (guint i = 0; i < latency->kinds->len; i++) {
        const struct pav_event *result = g_array_index(latency->kinds, struct kind, i).result;
        has_results |= result != NULL;
        needs_stacks |= result && result->stacks;
        for (uint64_t wanted = 0; result && wanted < result->n_wanted; wanted++) {
            const struct pav_field *field = result->fields[result->wanted[wanted]];
            if (field->flags & PAV_FIELD_PRIVATE)
                self->host->want(self, BEGIN, field->name, PAV_ROLE_NONE, PAV_WANT_OPTIONAL);
        }
    }
    /* Of events that appear only in mid-stream, it is then too late to ask. */
    if (needs_stacks || !has_results)
        self->host->add_flags(self, BEGIN, PAV_INPUT_STACKS);
    return PAV_OK;
}

static int64_t shortest_wanted(const struct pav_event *result, const struct pav_filter *filter)
{
    uint32_t duration = result->n_fields - N_RESULT_FIELDS + RESULT_DURATION;
    int64_t shortest = filter && filter->n_clauses == 0 ? 0 : INT64_MAX;
    for (uint32_t i = 0; filter && i < filter->n_clauses; i++) {
        int64_t bound = 0;
        for (uint64_t j = 0; j < filter->clauses[i].n_tests; j++) {
            const struct pav_test *test = &filter->clauses[i].tests[j];
            bool is_integer = test->value.kind == PAV_INT || test->value.kind == PAV_UINT;
            if (test->field == duration && is_integer &&
                (test->op == PAV_GREATER || test->op == PAV_GREATER_EQUAL))
                bound = MAX(bound, test->value.as.i);
        }
        shortest = MIN(shortest, bound);
    }
    return shortest;
}

static int32_t start(struct pav_instance *self)
{
    const struct latency *latency = self->state;
    for (guint i = 0; i < latency->kinds->len; i++) {
        struct kind *kind = &g_array_index(latency->kinds, struct kind, i);
        if (kind->result) {
            kind->shortest = shortest_wanted(kind->result, kind->result->rows);
            kind->shortest_with_stack = shortest_wanted(kind->result, kind->result->stacks);
        }
    }
    return PAV_OK;
}

static int32_t finish(struct pav_instance *self)
{
    const struct latency *latency = self->state;
    if (*latency->forgotten > 0)
        pav_log(self, PAV_LOG_WARNING,
                "more than %u were open at once, so the oldest were forgotten; set %s.max-open "
                "higher",
                latency->max_open, self->function ? "latency" : self->name);
    else if (*latency->pairs == 0 && *latency->unpaired > 1)
        pav_log(self, PAV_LOG_WARNING, "no %s was followed by a %s with the same key",
                latency->ends.events[BEGIN], latency->ends.events[END]);
    return PAV_OK;
}

static void destroy(struct pav_instance *self)
{
    struct latency *latency = self->state;
    pav_writer_free(latency->writer);
    calls_clear(&latency->calls);
    ends_clear(&latency->ends);
    g_clear_pointer(&latency->kinds, g_array_unref);
    g_clear_pointer(&latency->values, g_array_unref);
    g_clear_pointer(&latency->call_numbers, g_hash_table_unref);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "begin", .type = PAV_OPTION_TEXT,
               .help = "The event that starts the clock. For a system call or a function, give "
                       "`event` instead."),
    PAV_OPTION(.name = "end", .type = PAV_OPTION_TEXT, .help = "The event that stops it."),
    PAV_OPTION(.name = "key", .type = PAV_OPTION_LIST,
               .help = "The fields that are equal in both, each as FIELD or BEGIN_FIELD:END_FIELD. "
                       "By default, the thread."),
    PAV_OPTION(.name = "nested", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "A second beginning with the same key lies inside the first, rather than "
                       "replacing it."),
    PAV_OPTION(.name = "above", .type = PAV_OPTION_DURATION, .minimum = "0ns",
               .help = "Report each pair that takes longer than this to the entry's actions."),
    PAV_OPTION(.name = "max-open", .type = PAV_OPTION_INT, .fallback = "65536", .minimum = "1",
               .maximum = "16777216",
               .help = "How many may wait for their end; beyond that, the oldest is forgotten."),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const char *const functions[] = {"latency", NULL};
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .name = "latency",
        .summary = "Times system calls, functions, or the span between any two events",
        .options = options,
        .functions = functions,
        .state_size = sizeof(struct latency),
        .create = create,
        .bind = bind,
        .prepare = prepare,
        .start = start,
        .consume = pairing_consume,
        .lost = pairing_lost,
        .finish = finish,
        .destroy = destroy,
    };
    return &plugin;
}
