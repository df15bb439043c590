#include "expectations.h"

#include "runtime-events.h"

JsonObject *load_expectations(const char *path)
{
    return json_node_get_object(parse_json(read_file(path)));
}

GPtrArray *findings_of(const struct outcome *outcome, const char *event)
{
    GPtrArray *findings = g_ptr_array_new();
    g_test_queue_destroy((GDestroyNotify)g_ptr_array_unref, findings);
    for (guint i = 0; i < count_findings(outcome); i++)
        if (g_str_equal(text_at(finding_at(outcome, i), "event"), event))
            g_ptr_array_add(findings, finding_at(outcome, i));
    return findings;
}

static const char *our_name(const char *name)
{
    const char *hash = strchr(name, '#');
    if (!hash)
        return name;
    enum dotnet_provider provider = strstr(name, "Rundown") ? DOTNET_RUNDOWN : DOTNET_RUNTIME;
    uint32_t id = g_ascii_strtoull(hash + 1, NULL, 10);
    const struct dotnet_runtime_event *event = dotnet_runtime_event_find(provider, id, UINT32_MAX);
    return event ? event->name : format("%s/Event%u", dotnet_provider_names[provider], id);
}

static void check_count(JsonObject *counts, const char *name, JsonNode *count, void *stats)
{
    g_assert_cmpint(int_at(stats, "events", our_name(name)), ==, json_node_get_int(count));
}

void check_counts(const struct outcome *outcome, JsonObject *counts)
{
    json_object_foreach_member(counts, check_count, outcome->stats);
}

/* The decoder writes a GUID's bytes in the order in which they are stored. */
static const char *guid_as_stored(const char *guid)
{
    return format("%.2s%.2s%.2s%.2s%.2s%.2s%.2s%.2s%.4s%s", guid + 6, guid + 4, guid + 2, guid,
                  guid + 11, guid + 9, guid + 16, guid + 14, guid + 19, guid + 24);
}

static void check_field(JsonObject *parent, const char *name, JsonNode *expected, void *fields)
{
    if (JSON_NODE_HOLDS_OBJECT(expected)) {
        json_object_foreach_member(json_node_get_object(expected), check_field, fields);
        return;
    }
    JsonNode *actual = member_at(fields, ARGS(name));
    const char *text = json_node_get_string(actual);
    if (JSON_NODE_HOLDS_ARRAY(expected)) {
        g_assert_cmpstr(text, ==, keep(json_to_string(expected, false)));
    } else if (text) {
        g_assert_cmpstr(g_uuid_string_is_valid(text) ? guid_as_stored(text) : text, ==,
                        json_node_get_string(expected));
    } else if (json_node_get_string(expected)) {
        g_assert_cmphex(json_node_get_int(actual), ==,
                        g_ascii_strtoull(json_node_get_string(expected), NULL, 16));
    } else {
        double number = json_node_get_double(expected);
        g_assert_cmpfloat_with_epsilon(json_node_get_double(actual), number,
                                       1e-14 * ABS(number) + 1e-300);
    }
}

static void check_stack(JsonObject *finding, JsonArray *expected)
{
    JsonArray *stack = json_object_has_member(finding, "stack") ? array_at(finding, "stack") : NULL;
    g_assert_cmpuint(stack ? json_array_get_length(stack) : 0, ==, json_array_get_length(expected));
    for (guint i = 0; i < json_array_get_length(expected); i++) {
        JsonObject *frame = json_array_get_object_element(stack, i);
        const char *module = json_object_get_string_member_with_default(frame, "module", "?");
        const char *name = json_object_has_member(frame, "function")
                               ? format("%s!%s", module, text_at(frame, "function"))
                               : "?";
        g_assert_cmpstr(name, ==, json_array_get_string_element(expected, i));
    }
}

void check_event(JsonObject *finding, JsonObject *expected)
{
    g_assert_cmpfloat_with_epsilon(double_at(finding, "time") * 1000, double_at(expected, "ms"),
                                   1e-4);
    g_assert_cmpint(int_at(finding, "tid"), ==, int_at(expected, "tid"));
    json_object_foreach_member(object_at(expected, "fields"), check_field,
                               object_at(finding, "fields"));
    check_stack(finding, array_at(expected, "stack"));
}

static const struct outcome *run_rule(const char *path, const char *process, const char *rule)
{
    return process ? run_pavcore("-i", path, "-p", process, "-r", rule)
                   : run_pavcore("-i", path, "-r", rule);
}

static void check_spikes(const struct outcome *spikes, const struct outcome *ticks,
                         JsonArray *indices)
{
    g_assert_cmpuint(count_findings(spikes), ==, json_array_get_length(indices));
    for (guint i = 0; i < count_findings(spikes); i++) {
        JsonObject *tick = finding_at(ticks, json_array_get_int_element(indices, i));
        g_assert_cmpfloat(double_at(finding_at(spikes, i), "time"), ==, double_at(tick, "time"));
    }
}

void check_rules(const char *path, const char *process, JsonObject *expected)
{
    JsonObject *matches = object_at(expected, "threshold_matches");
    g_autoptr(GList) rules = json_object_get_members(matches);
    for (const GList *rule = rules; rule; rule = rule->next) {
        const struct outcome *outcome = run_rule(path, process, rule->data);
        g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-1", "findings"), ==,
                        int_at(matches, rule->data));
    }

    const struct outcome *ticks = run_rule(path, process, "GC/AllocationTick");
    int64_t sum = 0;
    for (guint i = 0; i < count_findings(ticks); i++)
        sum += int_at(finding_at(ticks, i), "fields", "AllocationAmount");
    g_assert_cmpint(sum, ==, int_at(expected, "allocation_amount_sum"));

    if (!json_object_has_member(expected, "iid_spike_tick_indices"))
        return;
    const char *anomaly = "GC/AllocationTick.AllocationAmount isAnomaly";
    check_spikes(run_rule(path, process, format("%s DetectIIDSpike", anomaly)), ticks,
                 array_at(expected, "iid_spike_tick_indices", "perf_avore"));
    const char *streaming = "iid-spike(history=30, confidence=95, side=positive)";
    check_spikes(run_rule(path, process, format("%s %s", anomaly, streaming)), ticks,
                 array_at(expected, "iid_spike_tick_indices", "streaming_30"));
}
