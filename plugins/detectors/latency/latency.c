/* The latency detector: pairs the event that begins something with the one that ends it. */
#include "pairing.h"

#include <math.h>

/* Returns the number of columns. */
static uint32_t want_key(struct pav_instance *self, const struct ends *ends, enum side side,
                         uint32_t input)
{
    uint32_t last = 0;
    for (char **field = ends->keys[side]; *field; field++)
        last = self->host->want(self, input, *field, PAV_ROLE_NONE, 0);
    if (last == 0)
        last = self->host->want(self, input, NULL, PAV_ROLE_TID, 0);
    if (ends->pairing == PAIR_FUNCTIONS) {
        self->host->want(self, input, "function", PAV_ROLE_NONE, PAV_WANT_OPTIONAL);
        last = self->host->want(self, input, "sp", PAV_ROLE_NONE, PAV_WANT_OPTIONAL);
    }
    return last;
}

static void want_goroutine(struct pav_instance *self, enum side side)
{
    struct latency *latency = self->state;
    const char *event = latency->ends.events[side];
    uint32_t input = latency->inputs[side];
    if (*latency->ends.keys[side] ||
        !(g_str_has_prefix(event, "func:") || g_str_has_prefix(event, "return:")))
        return;
    latency->goroutine_columns[side] =
        self->host->want(self, input, "goroutine", PAV_ROLE_NONE, PAV_WANT_OPTIONAL);
    self->host->want(self, input, NULL, PAV_ROLE_PID, 0);
}

static void create_pending(struct pav_instance *self)
{
    struct latency *latency = self->state;
    const struct pav_host *host = self->host;
    host->add_flags(self, latency->inputs[BEGIN], PAV_INPUT_ALREADY_OPEN);
    struct pav_value limit;
    uint32_t op = host->limit(self, "duration", &limit);
    if (op != PAV_GREATER && op != PAV_GREATER_EQUAL) {
        if ((self->run->flags & PAV_RUN_LIVE) && latency->ends.pairing != PAIR_EVENTS)
            pav_log(self, PAV_LOG_NOTE,
                    "it gives the calls that are open when the run ends; to hear of one as soon as "
                    "it is stuck, write pending(...) > LIMIT");
        return;
    }
    double age = CLAMP(pav_to_double(&limit), 0, 0x1p62);
    latency->due_age = MAX(op == PAV_GREATER ? (int64_t)age + 1 : (int64_t)ceil(age), 1);
    if (latency->ends.pairing == PAIR_FUNCTIONS) {
        host->subscribe(self, "sched:sched_process_exit", PAV_INPUT_OPTIONAL | PAV_INPUT_ORDERED);
        host->want(self, THREAD_EXIT, NULL, PAV_ROLE_TID, 0);
    }
}

static int32_t create(struct pav_instance *self)
{
    struct latency *latency = self->state;
    const struct pav_host *host = self->host;
    calls_init(&latency->calls, host);
    latency->kinds = g_array_new(FALSE, TRUE, sizeof(struct kind));
    latency->call_numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    latency->columns_by_field = g_hash_table_new(g_str_hash, g_str_equal);
    latency->results = results_new(self);
    latency->is_pending = g_strcmp0(self->function, "pending") == 0;
    latency->max_open = (uint32_t)pav_option_int(self, "max-open");
    if (latency->max_open == 0)
        latency->max_open = latency->is_pending ? 1 << 20 : 1 << 16;
    latency->above = host->option(self, "above", 0);
    latency->pairs = host->counter(self, "pairs");
    latency->unpaired = host->counter(self, "unpaired-events");
    latency->lost = host->counter(self, "lost-pairs");
    latency->forgotten = host->counter(self, "forgotten-beginnings");
    if (ends_read(&latency->ends, self) != PAV_OK)
        return PAV_ERROR;

    bool end_is_first = latency->ends.pairing == PAIR_EVENTS;
    latency->inputs[BEGIN] = end_is_first;
    latency->inputs[END] = !end_is_first;
    latency->inputs[THREAD_EXIT] = THREAD_EXIT;
    for (uint32_t input = 0; input < N_SIDES; input++) {
        enum side side = latency->inputs[input];
        bool is_main = side == BEGIN && !self->function;
        host->subscribe(self, latency->ends.events[side],
                        PAV_INPUT_ORDERED | (is_main ? PAV_INPUT_MAIN : 0));
        latency->n_key_columns = want_key(self, &latency->ends, side, input);
    }
    host->want(self, latency->inputs[END], "ret", PAV_ROLE_NONE, PAV_WANT_OPTIONAL);
    want_goroutine(self, BEGIN);
    want_goroutine(self, END);
    if (latency->is_pending)
        create_pending(self);
    latency->notable_duration = latency->due_age > 0 ? latency->due_age
                                : latency->above     ? latency->above->as.i
                                                     : INT64_MAX;
    return PAV_OK;
}

static uint64_t number_call(struct latency *latency, const char *call)
{
    if (!g_hash_table_contains(latency->call_numbers, call))
        g_hash_table_insert(latency->call_numbers, g_strdup(call),
                            GUINT_TO_POINTER(g_hash_table_size(latency->call_numbers)));
    return GPOINTER_TO_UINT(g_hash_table_lookup(latency->call_numbers, call));
}

static int32_t bind(struct pav_instance *self, uint32_t input, const struct pav_event *event,
                    int32_t field)
{
    struct latency *latency = self->state;
    const struct ends *ends = &latency->ends;
    uint32_t side = latency->inputs[input];
    if (side == THREAD_EXIT)
        return PAV_OK;
    g_array_set_size(latency->kinds, MAX(latency->kinds->len, (event->id + 1) * N_SIDES));
    g_autofree char *call = ends_call_name(ends, event->name);
    struct kind *kind = kind_of(latency, event, side);
    kind->event = event;
    kind->call = number_call(latency, call);
    kind->never_returns = ends_never_returns(ends, call);
    kind->has_key_subject = self->host->names_field(self, input);
    kind->subject = field;
    latency->has_goroutines[side] |= latency->goroutine_columns[side] && !kind->has_key_subject &&
                                     pav_event_field(event, "goroutine") >= 0;

    if (kind->has_key_subject && (ends->pairing != PAIR_EVENTS || *ends->keys[side]))
        return pav_fail(self, "%s names a field, which would be a second key; leave it out",
                        ends->events[side]);
    if (!kind->has_key_subject && !*ends->keys[side] && pav_event_role(event, PAV_ROLE_TID) < 0)
        return pav_fail(self, "%s has no thread to pair it by; add key=FIELD", event->name);
    if (side == END)
        return PAV_OK;
    const struct pav_event *result = results_declare(self, event, call);
    if (!result)
        return PAV_ERROR;
    kind->result = result;
    if (latency->is_prepared)
        results_pass_on_demand(self, kind);
    return PAV_OK;
}

/* NULL if there is none, or more than one. */
static const struct kind *only_kind(const struct latency *latency, uint64_t call, enum side side)
{
    const struct kind *found = NULL;
    for (guint i = side; i < latency->kinds->len; i += N_SIDES) {
        const struct kind *kind = &g_array_index(latency->kinds, struct kind, i);
        if (kind->event && kind->call == call && found)
            return NULL;
        found = kind->event && kind->call == call ? kind : found;
    }
    return found;
}

/* Returns how many fields the key has, or 0 if the event lacks one. */
static uint32_t find_key(const struct ends *ends, const struct kind *kind, enum side side,
                         uint32_t fields[MAX_KEY_PARTS])
{
    int32_t found[MAX_KEY_PARTS];
    uint32_t count = 0;
    for (char **name = ends->keys[side]; *name; name++)
        found[count++] = pav_event_field(kind->event, *name);
    if (count == 0)
        found[count++] =
            kind->has_key_subject ? kind->subject : pav_event_role(kind->event, PAV_ROLE_TID);
    if (ends->pairing == PAIR_FUNCTIONS) {
        found[count++] = pav_event_field(kind->event, "function");
        found[count++] = pav_event_field(kind->event, "sp");
    }
    for (uint32_t i = 0; i < count; i++) {
        if (found[i] < 0)
            return 0;
        fields[i] = (uint32_t)found[i];
    }
    return count;
}

/* `pending` has to hear of a call before it ends, and a source keeps one beginning for each key. */
static void allow_pairs(struct pav_instance *self, const struct kind *begin, const struct kind *end)
{
    const struct latency *latency = self->state;
    struct pav_shortcut shortcut = {.size = sizeof shortcut,
                                    .kind = PAV_SHORTCUT_PAIRS,
                                    .result = begin->result,
                                    .above = latency->notable_duration,
                                    .max_open = latency->max_open};
    shortcut.n_keys = find_key(&latency->ends, begin, BEGIN, shortcut.begin_keys);
    if (!latency->is_pending && !latency->ends.nested && only_kind(latency, begin->call, BEGIN) &&
        shortcut.n_keys > 0 &&
        find_key(&latency->ends, end, END, shortcut.end_keys) == shortcut.n_keys)
        self->host->allow(self, latency->inputs[BEGIN], begin->event, &shortcut);
}

static int32_t prepare(struct pav_instance *self)
{
    struct latency *latency = self->state;
    for (guint i = BEGIN; i < latency->kinds->len; i += N_SIDES) {
        struct kind *begin = &g_array_index(latency->kinds, struct kind, i);
        if (!begin->result)
            continue;
        results_pass_on_demand(self, begin);
        const struct kind *end = only_kind(latency, begin->call, END);
        if (!end)
            continue;
        bool by_thread = !*latency->ends.keys[BEGIN] && !pairs_by_goroutine(latency) &&
                         !begin->has_key_subject && !end->has_key_subject;
        self->host->pair(self, begin->event, end->event, by_thread ? PAV_PAIR_SAME_THREAD : 0);
        if (!pairs_by_goroutine(latency))
            allow_pairs(self, begin, end);
    }
    latency->is_prepared = true;
    return PAV_OK;
}

static int32_t advance(struct pav_instance *self, int64_t time)
{
    struct latency *latency = self->state;
    latency->now = time;
    if (latency->due_age > 0) {
        open_emit_due(self, NULL, time);
        results_flush(latency->results);
    }
    return PAV_OK;
}

static int32_t finish(struct pav_instance *self)
{
    const struct latency *latency = self->state;
    open_finish(self);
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
    results_free(latency->results);
    calls_clear(&latency->calls);
    ends_clear(&latency->ends);
    for (guint i = 0; i < latency->kinds->len; i++)
        g_free(g_array_index(latency->kinds, struct kind, i).columns);
    g_clear_pointer(&latency->kinds, g_array_unref);
    g_clear_pointer(&latency->columns_by_field, g_hash_table_unref);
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
    PAV_OPTION(.name = "max-open", .type = PAV_OPTION_INT, .minimum = "1", .maximum = "16777216",
               .help = "How many may wait for their end; beyond that, the oldest is forgotten. By "
                       "default 65536, and for pending 1048576."),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const char *const functions[] = {"latency", "pending", NULL};
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .name = "latency",
        .summary =
            "Times system calls, functions or any two events, and finds those that are stuck",
        .options = options,
        .functions = functions,
        .state_size = sizeof(struct latency),
        .create = create,
        .bind = bind,
        .prepare = prepare,
        .consume = pairing_consume,
        .advance = advance,
        .lost = pairing_lost,
        .finish = finish,
        .destroy = destroy,
    };
    return &plugin;
}
