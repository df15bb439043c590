#include "run/summary.h"

#include "base/message.h"
#include "graph/counters.h"
#include "output/output.h"

#include <errno.h>
#include <inttypes.h>
#include <json-glib/json-glib.h>

enum { MOST_LINES = 20 };

/* Two actions may suppress one finding, so their counts do not add up. */
static uint64_t count_suppressed(const struct graph *graph)
{
    uint64_t most = 0;
    FOR_EACH (const struct instance, action, graph->actions)
        FOR_EACH (const struct counter, counter, action->counters)
            if (strcmp(counter->name, "suppressed") == 0)
                most = MAX(most, counter->value);
    return most;
}

static void add_count(JsonObject *counts, const char *event, uint64_t seen)
{
    g_autofree char *name = g_utf8_make_valid(event, -1);
    json_object_set_int_member(
        counts, name, json_object_get_int_member_with_default(counts, name, 0) + (gint64)seen);
}

/* By name, since one name may have been declared several times. */
static JsonObject *count_events(const struct graph *graph)
{
    JsonObject *counts = json_object_new();
    FOR_EACH (const struct event, event, graph->events) {
        if (instance_kind(event->provider) != PAV_SOURCE || event->provider->tentative ||
            (event->seen == 0 && event->bindings->len == 0))
            continue;
        add_count(counts, event->public.name, event->seen);
    }
    GHashTableIter earlier;
    g_hash_table_iter_init(&earlier, graph->earlier_events);
    for (void *name, *seen; g_hash_table_iter_next(&earlier, &name, &seen);)
        add_count(counts, name, *(uint64_t *)seen);
    return counts;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void print_census(const struct graph *graph)
{
    g_autoptr(JsonObject) counts = count_events(graph);
    g_autoptr(GList) names = json_object_get_members(counts);
    for (const GList *name = names; name; name = name->next)
        say(PAV_LOG_SUMMARY, "%12" PRId64 "  %s", json_object_get_int_member(counts, name->data),
            (char *)name->data);
}

static void print_detectors(const struct graph *graph)
{
    guint lines = 0, n_rules = 0;
    FOR_EACH (const struct detector, detector, graph->detectors)
        n_rules += detector->rule != NULL;
    FOR_EACH (const struct detector, detector, graph->detectors) {
        bool worth_a_line = detector->findings > 0 || (detector->rule && n_rules <= MOST_LINES);
        if (worth_a_line && lines++ < MOST_LINES)
            say(PAV_LOG_SUMMARY, "%s: %" PRIu64 " finding%s%s%s", detector->instance.self.name,
                detector->findings, plural(detector->findings), detector->rule ? " of " : "",
                detector->rule ? detector->rule : "");
    }
    if (lines > MOST_LINES)
        say(PAV_LOG_SUMMARY, "and %u more with findings; see --stats", lines - MOST_LINES);
}

static void print_what_was_left_out(const struct graph *graph)
{
    FOR_EACH (const struct input, input, graph->inputs) {
        const char *name = input->owner->self.name;
        if (input->n_partial > 0)
            say(PAV_LOG_SUMMARY,
                "%s: left out %" PRIu64 " result%s of windows that were cut short or lacked events",
                name, input->n_partial, plural(input->n_partial));
        if (input->n_texts > 0 && input->n_numbers == 0)
            say(PAV_LOG_SUMMARY, "%s: %s was text in every event, and a number is needed", name,
                input->text);
    }
}

static char *describe_totals(struct totals totals)
{
    return g_strdup_printf("%" PRIu64 " event%s seen, %" PRIu64 " lost, %" PRIu64 " found",
                           totals.seen, plural(totals.seen), totals.lost, totals.found);
}

void summary_show_progress(const struct graph *graph, struct progress *progress, int64_t elapsed)
{
    if (elapsed / PAV_SECOND == progress->seconds || graph->run.target == PAV_TARGET_COMMAND)
        return;
    struct totals totals = counters_add_up(graph);
    g_autofree char *line = describe_totals(totals);
    if (totals.found == progress->found)
        show_progress(line);
    *progress = (struct progress){elapsed / PAV_SECOND, totals.found};
}

void summary_print(const struct graph *graph, int64_t elapsed, int command_status)
{
    g_autofree char *totals = describe_totals(counters_add_up(graph));
    say(PAV_LOG_NOTE, "%s, %" PRIu64 " suppressed, in %.2f s", totals, count_suppressed(graph),
        (double)elapsed / PAV_SECOND);
    if (graph->stop_reason)
        say(PAV_LOG_SUMMARY, "stopped: %s", graph->stop_reason);
    if (command_status)
        say(PAV_LOG_SUMMARY, "the command failed with status %d", command_status);
    if (graph->census)
        print_census(graph);
    print_detectors(graph);
    print_what_was_left_out(graph);
    FOR_EACH (const struct action, action, graph->actions)
        if (action->dropped > 0)
            say(PAV_LOG_SUMMARY, "%s: missed %" PRIu64 " findings or events, as it %s",
                action->instance.self.name, action->dropped,
                action->instance.retired
                    ? "had failed"
                    : "could not keep up; `overflow: wait` makes capture wait for it");
    FOR_EACH (const char, line, graph->summary)
        say(PAV_LOG_SUMMARY, "%s", line);
}

static void put_own_counter(void *object, const char *instance, const char *name, uint64_t value)
{
    if (value > 0 || strcmp(name, "overflowed") != 0)
        json_object_set_int_member(object, name, (gint64)value);
}

static JsonObject *describe_instances(const GPtrArray *instances)
{
    JsonObject *all = json_object_new();
    FOR_EACH (const struct instance, instance, instances) {
        if (instance->tentative)
            continue;
        JsonObject *one = json_object_new(), *counters = json_object_new();
        counters_visit_own(instance, put_own_counter, one);
        FOR_EACH (const struct counter, counter, instance->counters)
            json_object_set_int_member(counters, counter->name, (gint64)counter->value);
        json_object_set_object_member(one, "counters", counters);
        g_autofree char *name = g_utf8_make_valid(instance->self.name, -1);
        json_object_set_object_member(all, name, one);
    }
    return all;
}

bool summary_write_stats(const struct graph *graph, int fd)
{
    g_autoptr(JsonObject) stats = json_object_new();
    json_object_set_object_member(stats, "events", count_events(graph));
    json_object_set_int_member(stats, "lost", (gint64)counters_add_up(graph).lost);
    json_object_set_object_member(stats, "sources", describe_instances(graph->sources));
    json_object_set_object_member(stats, "detectors", describe_instances(graph->detectors));
    json_object_set_object_member(stats, "actions", describe_instances(graph->actions));
    g_autoptr(JsonNode) root = json_node_init_object(json_node_alloc(), stats);
    g_autofree char *json = json_to_string(root, TRUE);
    g_autofree char *text = g_strconcat(json, "\n", NULL);
    int64_t written = 0;
    for (const char *rest = text; written >= 0 && *(rest += written);)
        written = output_write(fd, rest, strlen(rest));
    errno = (int)-written;
    return written >= 0;
}
