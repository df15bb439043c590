/* Runs each query of the Grafana dashboards on points that pavcore wrote to a real InfluxDB. */
#include "servers.h"

/* What Grafana would put in. It escapes and brackets a plain $host differently from one release to
 * the next, so the queries have to name their format. */
static const char *const variables[][2] = {
    {"$timeFilter", "time > now() - 20000d"},
    {"$__interval", "1000d"},
    {"${host:regex}", "(one|two)"},
    {"${job:regex}", ".*"},
    {"${detector:regex}", ".*"},
    {"${measurement:regex}", "load"},
    {"${field:raw}", "value"},
    {"${file:regex}", ".*"},
};

static JsonArray *run_query(const struct server *server, JsonObject *owner)
{
    g_autoptr(GString) query = g_string_new(text_at(owner, "query"));
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        g_string_replace(query, variables[i][0], variables[i][1], 0);
    if (g_regex_match_simple("\\$[\\w{]", query->str, 0, 0))
        g_error("a variable is left in %s", query->str);
    JsonArray *series = query_series(server, query->str);
    if (!series)
        g_error("no data for %s", query->str);
    return series;
}

static JsonArray *array_at(JsonObject *object, const char *const *keys)
{
    return json_node_get_array(member_at(object, keys));
}

static void run_queries(const struct server *server, JsonArray *owners, guint first)
{
    g_assert_cmpuint(json_array_get_length(owners), >, first);
    for (guint i = first; i < json_array_get_length(owners); i++)
        run_query(server, json_array_get_object_element(owners, i));
}

/* Grafana runs only an annotation's `target`; its early releases read the keys beside it. */
static void check_annotation(const struct server *server, JsonObject *annotation)
{
    JsonObject *target = json_node_get_object(member_at(annotation, ARGS("target")));
    g_assert_true(json_object_get_boolean_member(target, "fromAnnotations"));
    g_assert_cmpstr(text_at(target, "query"), ==, text_at(annotation, "query"));
    JsonObject *series = json_array_get_object_element(run_query(server, target), 0);
    const char *columns = keep(json_to_string(member_at(series, ARGS("columns")), FALSE));
    g_assert_cmpstr(columns, ==,
                    format("[\"time\",\"%s\",\"%s\"]", text_at(target, "textColumn"),
                           text_at(target, "tagsColumn")));
}

static JsonArray *targets_of(JsonObject *dashboard, guint panel)
{
    JsonArray *panels = array_at(dashboard, ARGS("panels"));
    return array_at(json_array_get_object_element(panels, panel), ARGS("targets"));
}

static JsonArray *series_of(const struct server *server, JsonObject *dashboard, guint panel)
{
    return run_query(server, json_array_get_object_element(targets_of(dashboard, panel), 0));
}

static JsonObject *check_dashboard(const struct server *server, const char *name)
{
    const char *path = source_path(format("plugins/actions/influx/dashboards/%s.json", name));
    JsonObject *dashboard = json_node_get_object(parse_json(read_file(path)));
    /* The first variable chooses the data source. */
    run_queries(server, array_at(dashboard, ARGS("templating", "list")), 1);
    if (json_object_has_member(dashboard, "annotations")) {
        JsonArray *annotations = array_at(dashboard, ARGS("annotations", "list"));
        for (guint i = 0; i < json_array_get_length(annotations); i++)
            check_annotation(server, json_array_get_object_element(annotations, i));
    }
    for (guint i = 0; i < json_array_get_length(array_at(dashboard, ARGS("panels"))); i++)
        run_queries(server, targets_of(dashboard, i), 0);
    return dashboard;
}

static void test_findings_and_metrics(void)
{
    struct server *server = start_influxd("");
    if (!server)
        return;
    const char *pipeline =
        influx_pipeline(format("url: '%s', database: db, events: [load]", server->url),
                        "sources: [{plugin: exec, name: load, command: seq 10, stream: true}]\n"
                        "rules: ['load > 8 : db']");
    assert_status(run_pavcore("-c", pipeline, "--set", "db.host=one"), 0);
    assert_status(run_pavcore("-c", pipeline, "--set", "db.host=two"), 0);
    assert_status(run_pavcore("-c", pipeline, "--set", "db.host=unselected"), 0);
    JsonObject *findings = check_dashboard(server, "findings");
    g_assert_cmpuint(json_array_get_length(series_of(server, findings, 0)), ==, 2);
    JsonObject *metrics = check_dashboard(server, "metrics");
    g_assert_cmpuint(json_array_get_length(series_of(server, metrics, 0)), ==, 2);
}

static void test_io(void)
{
    struct server *server = start_influxd("");
    if (!server)
        return;
    const struct outcome *outcome = run_pavcore(
        "-c", source_path("pipelines/examples/influx-io.yaml"), "--set",
        format("db.url=%s", server->url), "--set", "db.database=db", "--set", "db.host=one", "-i",
        source_path("plugins/actions/influx/tests/posix_iotrace.log"));
    assert_status(outcome, 0);
    g_assert_cmpint(db_counter(outcome, "bad-points"), ==, 0);

    JsonObject *dashboard = check_dashboard(server, "io");
    JsonArray *calls = series_of(server, dashboard, 0);
    for (guint i = 0; i < json_array_get_length(calls); i++)
        g_assert_cmpstr(text_at(json_array_get_object_element(calls, i), "name"), !=, "io:pair");
    g_assert_cmpuint(json_array_get_length(series_of(server, dashboard, 1)), >, 1);
    g_assert_cmpint(query_int(server, "SELECT count(bytes) FROM \"io:pair\" WHERE category = '1'"),
                    ==, int_at(outcome->stats, "detectors", "io-merge", "counters", "category1"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/influx/dashboards/findings-and-metrics", test_findings_and_metrics);
    add_test("/influx/dashboards/io", test_io);
    return g_test_run();
}
