#include "harness.h"

static JsonArray *read_events(void)
{
    JsonObject *trace = json_node_get_object(parse_json(read_file("pavcore-trace.json")));
    return json_node_get_array(member_at(trace, ARGS("traceEvents")));
}

static JsonObject *find_event(JsonArray *events, const char *phase, const char *name)
{
    for (guint i = 0; i < json_array_get_length(events); i++) {
        JsonObject *event = json_array_get_object_element(events, i);
        if (g_str_equal(text_at(event, "ph"), phase) && g_str_equal(text_at(event, "name"), name))
            return event;
    }
    g_error("no event of phase %s is called %s", phase, name);
}

static void assert_slices_nest(JsonArray *events, int64_t tid)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    double latest = 0;
    for (guint i = 0; i < json_array_get_length(events); i++) {
        JsonObject *event = json_array_get_object_element(events, i);
        const char *phase = text_at(event, "ph");
        if (int_at(event, "tid") != tid || !strchr("BE", *phase))
            continue;
        g_assert_cmpfloat(double_at(event, "ts"), >=, latest);
        latest = double_at(event, "ts");
        if (*phase == 'B')
            g_ptr_array_add(open, (char *)text_at(event, "name"));
        else
            g_assert_cmpstr(g_ptr_array_steal_index(open, open->len - 1), ==,
                            text_at(event, "name"));
    }
    g_assert_cmpuint(open->len, ==, 0);
    g_assert_cmpfloat(latest, >=, 100000); /* Microseconds. */
}

static void test_profile(void)
{
    write_file("level", "7\n");
    write_file("trace.yaml", "sources: [{plugin: exec, name: level, path: level, interval: 20ms}]\n"
                             "actions: [{plugin: perfetto}]\n"
                             "rules: ['level > 5 : json']\n");
    assert_status(run_pavcore("-c", "trace.yaml", "--", workload("phases"), "first=100", "sleep=50",
                              "odd=100"),
                  0);
    JsonArray *events = read_events();
    assert_slices_nest(events, int_at(find_event(events, "B", "first_phase"), "tid"));
    assert_slices_nest(events, int_at(find_event(events, "B", "be_odd"), "tid"));
    find_event(events, "B", "[off-cpu]");
    g_assert_cmpfloat(double_at(find_event(events, "C", "level"), "args", "value"), ==, 7);
    g_assert_cmpint(int_at(find_event(events, "i", "level > 5 : json"), "args", "value"), ==, 7);
    g_assert_cmpstr(text_at(find_event(events, "M", "process_name"), "args", "name"), ==, "phases");
    assert_contains(read_file("pavcore-trace.json"), "a;b <");
}

static void test_plain_events(void)
{
    write_file("rows.csv", "time,address\n1,18446744073709551615\n");
    write_file("trace.yaml", "actions: [{plugin: perfetto, events: [row]}]\n");
    assert_status(run_pavcore("-c", "trace.yaml", "-i", "rows.csv"), 0);
    g_assert_cmpstr(text_at(find_event(read_events(), "i", "row"), "args", "address"), ==,
                    "18446744073709551615");
}

static void test_metric_also_under_events(void)
{
    write_file("trace.yaml", "sources: [{plugin: exec, name: level, command: echo 7, count: 1}]\n"
                             "actions: [{plugin: perfetto, events: [level]}]\n");
    assert_status(run_pavcore("-c", "trace.yaml"), 0);
    JsonArray *events = read_events();
    guint n_counters = 0;
    for (guint i = 0; i < json_array_get_length(events); i++)
        n_counters += g_str_equal(text_at(json_array_get_object_element(events, i), "ph"), "C");
    g_assert_cmpuint(n_counters, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/perfetto/profile", test_profile);
    add_test("/perfetto/plain-events", test_plain_events);
    add_test("/perfetto/metric-also-under-events", test_metric_also_under_events);
    return g_test_run();
}
