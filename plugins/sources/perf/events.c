/* Resolves names into counters and tracepoints. */
#include "events.h"

#include "attr.h"
#include "common/perf/counters.h"
#include "common/tracepoints/texts.h"
#include "common/tracepoints/tracefs.h"
#include "offload/offload.h"

enum { MAX_PRECISION = 3 };

static void free_event(void *data)
{
    struct event *event = data;
    tracepoint_free(event->tracepoint);
    g_free(event);
}

void events_init(struct events *events, struct pav_instance *self)
{
    struct perf_event_attr with_kernel = attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    *events = (struct events){.self = self,
                              .all = g_ptr_array_new_with_free_func(free_event),
                              .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                              .probes = probes_new(self),
                              .sees_kernel = attr_try(&with_kernel) == 0};
}

void events_clear(struct events *events)
{
    g_clear_pointer(&events->by_name, g_hash_table_unref);
    g_clear_pointer(&events->all, g_ptr_array_unref);
    g_clear_pointer(&events->probes, probes_free);
}

struct event *events_get(const struct events *events, const char *name)
{
    return g_hash_table_lookup(events->by_name, name);
}

static struct event *add_event(struct events *events, struct event event)
{
    if (!event.declared) {
        tracepoint_free(event.tracepoint);
        return NULL;
    }
    struct event *added = g_memdup2(&event, sizeof event);
    g_ptr_array_add(events->all, added);
    g_hash_table_insert(events->by_name, (char *)event.declared->name, added);
    return added;
}

struct event *events_add_tracepoint(struct events *events, struct tracepoint *tracepoint,
                                    const char *const *aliases)
{
    if (events->has_bpf)
        offload_add_fields(tracepoint, events->self);
    else
        tracepoint_alias_call_texts(tracepoint, events->self);
    const struct pav_event *declared = tracepoint_declare(tracepoint, events->self, aliases);
    return add_event(events, (struct event){declared, tracepoint});
}

/* ---- Counters -------------------------------------------------------------------------------- */

static bool happens_only_in_kernel(const struct counter *counter)
{
    return counter->type == PERF_TYPE_SOFTWARE &&
           (counter->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
            counter->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

/* `modifiers` are perf's: u for user space, k for the kernel, and p for more precision. */
static struct perf_event_attr counter_attr(const struct events *events,
                                           const struct counter *counter, const char *modifiers)
{
    struct perf_event_attr attr = attr_new(counter->type, counter->config);
    attr.sample_type |= PERF_SAMPLE_IP;
    int64_t period = pav_option_int(events->self, "period");
    bool is_countless = counter->type != PERF_TYPE_SOFTWARE || counter_is_clock(&attr);
    if (period) {
        attr.sample_period = period;
    } else if (is_countless) {
        attr.freq = true;
        attr.sample_freq = pav_option_int(events->self, "frequency");
        attr.sample_type |= PERF_SAMPLE_PERIOD;
    }
    if (!is_countless && !happens_only_in_kernel(counter))
        attr.sample_type |= PERF_SAMPLE_ADDR;

    bool user = strchr(modifiers, 'u'), kernel = strchr(modifiers, 'k');
    if (!kernel && (user || (!events->sees_kernel && !happens_only_in_kernel(counter))))
        attr_exclude_kernel(&attr);
    attr.exclude_user = kernel && !user;
    for (const char *letter = modifiers; *letter; letter++)
        if (*letter == 'p' && attr.precise_ip < MAX_PRECISION)
            attr.precise_ip++;
    return attr;
}

static int32_t declare_counter(struct events *events, const char *name,
                               const struct perf_event_attr *attr, const char *alias)
{
    if (events_get(events, name))
        return PAV_OK;
    const struct pav_event *declared =
        counter_declare(attr, events->self, name, (const char *[]){alias, NULL});
    return add_event(events, (struct event){declared, .attr = *attr}) ? PAV_OK : PAV_ERROR;
}

/* "cycles" or "cycles:up" */
static int32_t find_counter(struct events *events, const char *name)
{
    size_t length = strcspn(name, ":");
    g_autofree char *base = g_strndup(name, length);
    const char *modifiers = name[length] ? name + length + 1 : "";
    const struct counter *counter = counter_by_name(base);
    if (!counter || modifiers[strspn(modifiers, "ukp")])
        return PAV_NO;

    struct perf_event_attr attr = counter_attr(events, counter, modifiers);
    int error = attr_try(&attr);
    if (error) {
        g_autofree char *why = attr_explain(&attr, error);
        return pav_fail(events->self, "cannot sample %s: %s", name, why);
    }
    return name[length] ? declare_counter(events, name, &attr, NULL)
                        : declare_counter(events, counter->name, &attr, counter->alias);
}

/* A glob takes only those that work here. */
static int32_t match_counters(struct events *events, const char *pattern)
{
    int32_t status = PAV_NO;
    for (const struct counter *counter = known_counters; counter->name; counter++) {
        struct perf_event_attr attr = counter_attr(events, counter, "");
        if (status != PAV_ERROR && pav_name_matches(pattern, counter->name) && !attr_try(&attr))
            status = declare_counter(events, counter->name, &attr, counter->alias);
    }
    return status;
}

/* ---- Tracepoints ----------------------------------------------------------------------------- */

static int32_t match_tracepoints(struct events *events, const char *root, const char *pattern)
{
    int32_t status = PAV_NO;
    g_autoptr(GPtrArray) names = tracefs_match(root, pattern);
    for (guint i = 0; i < names->len && status != PAV_ERROR; i++) {
        const char *name = names->pdata[i];
        struct tracepoint *tracepoint = NULL;
        if (events_get(events, name))
            status = PAV_OK;
        else if ((tracepoint = tracefs_load(root, name)))
            status = events_add_tracepoint(events, tracepoint, NULL) ? PAV_OK : PAV_ERROR;
    }
    return status;
}

static int32_t suggest(struct events *events, const char *root, const char *name)
{
    struct pav_guess guess = {.word = name};
    for (const struct counter *counter = known_counters; counter->name; counter++)
        pav_guess_offer(&guess, counter->name);
    g_autofree char *best =
        root && !guess.best ? tracefs_suggest(root, name) : g_strdup(guess.best);
    return best ? pav_decline(events->self, "did you mean %s?", best) : PAV_NO;
}

int32_t events_find(struct events *events, const char *name, const char *const *request)
{
    if (probes_own(name))
        return probes_find(events->probes, name, request);
    if (strchr(name, '.'))
        return PAV_NO; /* It ends with a field. */
    if (g_str_has_prefix(name, TIMELINE_PREFIX))
        return timeline_events_find(&events->timeline, events->self, name);
    int32_t profile = profile_events_find(&events->profile, events->self, name);
    if (profile == PAV_ERROR || g_str_has_prefix(name, PROFILE_PREFIX))
        return profile;
    bool is_glob = strpbrk(name, "*?[");
    int32_t counters = is_glob ? match_counters(events, name) : find_counter(events, name);
    if (counters == PAV_ERROR || (counters == PAV_OK && !is_glob))
        return counters;

    g_autoptr(GError) error = NULL;
    const char *root = tracefs_root(&error);
    int32_t tracepoints = root ? match_tracepoints(events, root, name) : PAV_NO;
    if (!root && counters == PAV_OK && events->self->run->flags & PAV_RUN_LISTING)
        pav_log(events->self, PAV_LOG_NOTE, "%s", error->message);
    if (tracepoints != PAV_NO || counters != PAV_NO)
        return tracepoints != PAV_NO ? tracepoints : counters;
    if (!root && strchr(name, ':'))
        return tracefs_refuse(events->self, name, error);
    return is_glob ? PAV_NO : suggest(events, root, name);
}
