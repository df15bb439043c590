/* What the points hold, read back from real databases. */
#include "../protocol.h"
#include "../stamps.h"
#include "actions/stack/framed.h"
#include "servers.h"

static const struct outcome *send_to(const struct server *server, const char *options,
                                     const char *rest)
{
    const struct outcome *outcome = run_pavcore(
        "-c", influx_pipeline(format("url: '%s', database: db, %s", server->url, options), rest));
    assert_status(outcome, 0);
    g_assert_cmpint(db_counter(outcome, "bad-points"), ==, 0);
    return outcome;
}

static const char *table_of(const char *json_lines)
{
    write_file("rows.jsonl", json_lines);
    return "sources: [{plugin: table, path: rows.jsonl, time: t}]\n";
}

static void test_findings_events_and_health(void)
{
    struct server *server = start_influxd("");
    if (!server)
        return;
    gint64 before = g_get_real_time() * 1000;
    send_to(server, "events: [load], job: train, tags: {rack: b 7}",
            "sources: [{plugin: exec, name: load, command: seq 10, stream: true, unit: W}]\n"
            "rules: [{name: high, rule: 'load > 8 : db', severity: warning}]");

    const char *where =
        format("WHERE host = '%s' AND job = 'train' AND rack = 'b 7'", g_get_host_name());
    g_assert_cmpint(query_int(server, format("SELECT sum(value) FROM load %s", where)), ==, 55);
    JsonArray *rows = query_rows(
        server, format("SELECT value, rule, threshold, unit FROM pavcore_finding %s AND detector = "
                       "'high' AND event = 'load' AND severity = 'warning'",
                       where));
    g_assert_cmpint(json_array_get_length(rows), ==, 2);
    g_assert_cmpint(json_node_get_int(cell_at(rows, 0, 0)), >=, before);
    g_assert_cmpint(json_node_get_int(cell_at(rows, 0, 0)), <=, g_get_real_time() * 1000);
    g_assert_cmpint(json_node_get_int(cell_at(rows, 1, 1)), ==, 10);
    g_assert_cmpstr(json_node_get_string(cell_at(rows, 0, 2)), ==, "load > 8 : db");
    g_assert_cmpint(json_node_get_int(cell_at(rows, 0, 3)), ==, 8);
    g_assert_cmpstr(json_node_get_string(cell_at(rows, 0, 4)), ==, "W");
    g_assert_cmpint(query_int(server, "SELECT last(seen) FROM pavcore_health WHERE part = 'load'"),
                    ==, 10);
    g_assert_cmpint(
        query_int(server, "SELECT last(findings) FROM pavcore_health WHERE part = 'high'"), ==, 2);
}

static void test_types_never_conflict(void)
{
    struct server *server = start_influxd("");
    if (!server)
        return;
    const char *table =
        table_of("{\"t\": 1, \"v\": 1, \"time\": 5, \"host\": \"mine\", \"_id\": 6}\n"
                 "{\"t\": 2, \"v\": 1.5}\n"
                 "{\"t\": 3, \"v\": \"high\"}\n"
                 "{\"t\": 4, \"v\": 9007199254740993}\n"
                 "{\"t\": 5, \"v\": 18446744073709551615}\n"
                 "{\"t\": 6, \"v\": NaN}\n");
    send_to(server, "events: [row]", format("%srules: ['row.v != 0 : db']", table));
    g_assert_cmpint(query_int(server, "SELECT count(v) FROM row"), ==, 4);
    g_assert_cmpint(query_int(server, "SELECT v_exact FROM row"), ==, 9007199254740993);
    g_assert_cmpstr(query_text(server, "SELECT v_text FROM row"), ==, "high");
    g_assert_cmpstr(query_text(server, "SELECT last(v_text) FROM row"), ==, "18446744073709551615");
    g_assert_cmpint(query_int(server, "SELECT time_ FROM row"), ==, 5);
    g_assert_cmpint(query_int(server, "SELECT id FROM row"), ==, 6);
    g_assert_cmpstr(query_text(server, "SELECT host_ FROM row"), ==, "mine");
}

static void test_one_nanosecond(void)
{
    struct server *server = start_influxd("");
    if (!server)
        return;
    const char *table = table_of("{\"t\": 1, \"v\": 1}\n{\"t\": 1, \"v\": 2}\n"
                                 "{\"t\": 1.000000001, \"v\": 4}\n{\"t\": 1.0001, \"v\": 8}\n");
    send_to(server, "events: [row], job: plain", format("%srules: ['row.v > 0 : db']", table));
    g_assert_cmpint(query_int(server, "SELECT sum(v) FROM row"), ==, 15);
    g_assert_cmpint(query_int(server, "SELECT sum(value) FROM pavcore_finding"), ==, 15);

    send_to(server, "events: [row], job: nudged, distinct-ms: true", table);
    JsonArray *rows = query_rows(server, "SELECT time_ns FROM row WHERE job = 'nudged'");
    static const gint64 true_offsets[] = {0, 0, 1, 100000};
    for (guint i = 0; i < G_N_ELEMENTS(true_offsets); i++) {
        gint64 time = json_node_get_int(cell_at(rows, i, 0));
        gint64 true_time = json_node_get_int(cell_at(rows, i, 1));
        g_assert_cmpint(time - json_node_get_int(cell_at(rows, 0, 0)), ==, i * PAV_MILLISECOND);
        g_assert_cmpint(true_time - json_node_get_int(cell_at(rows, 0, 1)), ==, true_offsets[i]);
    }
}

static void test_stamps_are_distinct(void)
{
    enum { COUNT = 300000 };
    struct stamps *stamps = stamps_new(1);
    g_autofree int64_t *taken = g_new(int64_t, COUNT);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (int i = 0; i < COUNT; i++) {
        /* Sparse times, then a burst longer than the memory, all with some that come late. */
        int64_t time = MIN(i, COUNT / 3) * INT64_C(3);
        if (i % 4 == 0 && i < COUNT / 2)
            time -= g_test_rand_int_range(0, 300);
        taken[i] = stamps_take(stamps, "series", 6, time);
        g_assert_cmpint(taken[i], >=, time);
        g_assert_true(g_hash_table_add(seen, &taken[i]));
    }
    g_assert_cmpint(stamps_take(stamps, "other", 5, COUNT), ==, COUNT);
    stamps_free(stamps);
}

static const char *random_text(void)
{
    static const char *const pieces[] = {
        "\\",
        "\\",
        "\"",
        ",",
        " ",
        "=",
        "\n",
        "\r",
        "\t",
        "#",
        "_",
        "'",
        "a",
        "é",
        "\xff",
        "time",
        "\nevil v=1 1\n",
    };
    GString *text = g_string_new(NULL);
    for (int n = g_test_rand_int_range(0, 6); n > 0; n--)
        g_string_append(text, pieces[g_test_rand_int_range(0, G_N_ELEMENTS(pieces))]);
    return keep(g_string_free(text, FALSE));
}

static const char *replace_newlines(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *result = g_string_new(valid);
    g_string_replace(result, "\n", "\\n", 0);
    return keep(g_string_free(result, FALSE));
}

static const char *as_stored_in_tag(const char *text)
{
    char *result = (char *)replace_newlines(text);
    for (char *at = result; *at; at++)
        if (*at == '\\' && strchr(", =", at[1]))
            *at = '/';
    return result;
}

static void put_test_point(GString *lines, const char *measurement, const char *tag,
                           const char *field, const char *text, int number)
{
    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct pav_value value = pav_text(text);
    g_string_append(lines, keep(protocol_measurement(measurement)));
    protocol_put_tag(lines, protocol_key(tag, keys), &value);
    protocol_put_tag(lines, "z", &value);
    g_string_append_c(lines, ' ');
    protocol_put_field(lines, protocol_key(field, keys), PAV_TEXT, &value);
    g_string_append_printf(lines, "n=1i %d\n", number);
}

static void test_any_text(void)
{
    enum { COUNT = 1000 };
    struct server *server = start_influxd("");
    if (!server)
        return;
    const char *texts[COUNT];
    g_autoptr(GString) lines = g_string_new(NULL);
    for (int i = 0; i < COUNT; i++) {
        texts[i] = random_text();
        put_test_point(lines, "values", "tag", "text", texts[i], i);
        put_test_point(lines, random_text(), random_text(), random_text(), texts[i], i);
    }
    GString *endless = g_string_new("a");
    while (endless->len < 200000)
        g_string_append(endless, "é\"");
    put_test_point(lines, "long", "tag", "text", keep(g_string_free(endless, FALSE)), 0);
    write_file("lines", lines->str);
    g_assert_cmpstr(server_request(server, "/write?db=db", "--data-binary @lines"), ==, "");

    JsonArray *rows = query_rows(server, "SELECT text, \"tag\" FROM \"values\"");
    for (int i = 0; i < COUNT; i++) {
        g_assert_cmpstr(json_node_get_string(cell_at(rows, i, 1)), ==, replace_newlines(texts[i]));
        if (*texts[i])
            g_assert_cmpstr(json_node_get_string(cell_at(rows, i, 2)), ==,
                            as_stored_in_tag(texts[i]));
    }
    g_assert_cmpint(strlen(query_text(server, "SELECT text FROM long")), ==, 60000);
    g_assert_null(query_series(server, "SELECT * FROM evil"));
    gint64 total = 0;
    JsonArray *counts = query_series(server, "SELECT count(n) FROM /.*/");
    for (guint i = 0; i < json_array_get_length(counts); i++) {
        JsonObject *series = json_array_get_object_element(counts, i);
        total += json_node_get_int(cell_at(json_object_get_array_member(series, "values"), 0, 1));
    }
    g_assert_cmpint(total, ==, 2 * COUNT + 1);
}

static void test_victoria_metrics(void)
{
    struct server *server = start_victoria_metrics();
    if (!server)
        return;
    const char *options = format(
        "url: '%s', org: o, bucket: b, token: t, events: [load], distinct-ms: true", server->url);
    const char *source = "sources: [{plugin: exec, name: load, command: seq 3, stream: true}]";
    assert_status(run_pavcore("-c", influx_pipeline(options, source)), 0);
    const char *points = "";
    for (int tries = 0; tries < 600 && !strstr(points, "[1,2,3]"); tries++) {
        g_usleep(100 * G_TIME_SPAN_MILLISECOND);
        server_request(server, "/internal/force_flush", "");
        points = server_request(server, "/api/v1/export", "-d 'match[]=load_value'");
    }
    assert_contains(points, "\"values\":[1,2,3]");
    assert_contains(points, "\"job\":\"pavcore\"");
}

static void test_file(void)
{
    const char *table =
        table_of("{\"t\": \"2024-03-01T12:00:00Z\", \"v\": 0.1, \"s\": \"a\\\"b\"}\n");
    const char *options = "path: out.lp, events: [row], host: h, health-interval: 0s";
    assert_status(run_pavcore("-c", influx_pipeline(options, table)), 0);
    g_assert_true(g_str_has_prefix(read_file("out.lp"), "row,host=h,job=pavcore "));
    g_assert_true(
        g_str_has_suffix(read_file("out.lp"), "v=0.1,s=\"a\\\"b\" 1709294400000000000\n"));
}

static void test_keys_and_buckets(void)
{
    struct server *server = start_influxd("");
    if (!server)
        return;
    const char *table = table_of("{\"t\": 1, \"comm\": \"a b,c=\\n\", \"value\": 1, \"v\": 5}\n"
                                 "{\"t\": 2, \"comm\": \"a b,c=\\n\", \"value\": 1, \"v\": 7}\n"
                                 "{\"t\": 3, \"comm\": \"x\", \"value\": 2, \"v\": 100}\n");
    send_to(server, "job: keys",
            format("%srules: [{name: sums, rule: 'sum(row.v, all) by comm, value : db'},"
                   "{name: spread, rule: 'hist(row.v) by comm : db'}]",
                   table));
    g_assert_cmpint(query_int(server, "SELECT value FROM pavcore_finding WHERE detector = 'sums' "
                                      "AND by_comm =~ /^a b,c=/ AND by_value_ = '1'"),
                    ==, 12);
    g_assert_cmpint(query_int(server, "SELECT event_p99 FROM pavcore_finding WHERE by_comm = 'x'"),
                    ==, 100);
    g_assert_cmpint(query_int(server, "SELECT sum(count) FROM pavcore_bucket"), ==, 3);
    g_assert_cmpint(query_int(server, "SELECT count FROM pavcore_bucket WHERE bucket = '8'"), ==,
                    2);
    g_assert_cmpint(query_int(server, "SELECT lower FROM pavcore_bucket WHERE by_comm = 'x'"), ==,
                    64);
}

static void test_buckets_of_an_event(void)
{
    const char *rest =
        format("%sdetectors: [{plugin: window, name: sizes, event: row.v, function: hist, by: k}]",
               table_of("{\"t\": 1, \"k\": \"a\", \"v\": 5}\n"));
    const char *out =
        run_pavcore("-c", influx_pipeline("path: '-', host: h, events: [sizes]", rest))->out;
    assert_contains(out, "\npavcore_bucket,bucket=8,by_k=a,detector=sizes,event=sizes,host=h,"
                         "job=pavcore count=1i,lower=4,upper=8 ");
    assert_lacks(out, "buckets=");
}

static void test_series_are_bounded(void)
{
    struct server *server = start_influxd("");
    if (!server)
        return;
    const char *table = table_of(run_shell("seq 100 | sed 's/.*/{\"t\": 1, \"v\": &}/'")->out);
    const struct outcome *outcome =
        send_to(server, "max-series: 10", format("%srules: ['sum(row.v, all) by v : db']", table));
    assert_contains(outcome->err, "max-series");
    g_assert_cmpint(db_counter(outcome, "untagged-findings"), ==, 90);
    JsonArray *series = query_series(server, "SELECT value FROM pavcore_finding GROUP BY by_v");
    g_assert_cmpint(json_array_get_length(series), ==, 11);
    g_assert_cmpint(query_int(server, "SELECT sum(value) FROM pavcore_finding"), ==, 5050);
    g_assert_cmpint(query_int(server, "SELECT value FROM pavcore_finding WHERE by_value = '77'"),
                    ==, 77);
}

static void test_decoded_tags(void)
{
    const char *out =
        run_pavcore(FRAMED, "-r", "count(open, all) by ret, peer : influx(path=-)")->out;
    assert_contains(out, "pavcore_finding,by_peer=127.0.0.1,by_ret=-ENOENT,detector=rule-1,");
    assert_contains(out, ",event_ret=-2");
}

static void test_state_and_annotations(void)
{
    const struct outcome *outcome =
        run_pavcore("--plugin-dir", build_path("tests/e2e"), "-i", write_file("in.csv", "v\n9\n"),
                    "-r", "row.v > 5 for 0s : annotator, influx(path=-)");
    assert_contains(outcome->out, "state=\"firing\"");
    assert_contains(outcome->out, "note_note=\"0 came later\"");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/influx/findings-events-and-health", test_findings_events_and_health);
    add_test("/influx/types-never-conflict", test_types_never_conflict);
    add_test("/influx/one-nanosecond", test_one_nanosecond);
    add_test("/influx/stamps-are-distinct", test_stamps_are_distinct);
    add_test("/influx/any-text", test_any_text);
    add_test("/influx/victoria-metrics", test_victoria_metrics);
    add_test("/influx/file", test_file);
    add_test("/influx/keys-and-buckets", test_keys_and_buckets);
    add_test("/influx/buckets-of-an-event", test_buckets_of_an_event);
    add_test("/influx/series-are-bounded", test_series_are_bounded);
    add_test("/influx/decoded-tags", test_decoded_tags);
    add_test("/influx/state-and-annotations", test_state_and_annotations);
    return g_test_run();
}
