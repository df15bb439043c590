/* How points reach a server, through outages and refusals. */
#include "servers.h"

#include <signal.h>
#include <stdlib.h>

#define SECRET "s3cr3t-t0ken"

/* Sends the rows 1 to `count` of a recording, and nothing else. */
static struct process *start_sending(const char *url, int count, const char *options)
{
    g_autoptr(GString) rows = g_string_new("v\n");
    for (int i = 1; i <= count; i++)
        g_string_append_printf(rows, "%d\n", i);
    const char *all = format(
        "url: '%s', events: [row], health-interval: 0s, flush-interval: 1h, %s", url, options);
    return start_pavcore("-c", influx_pipeline(all, ""), "-i", write_file("rows.csv", rows->str));
}

static const struct outcome *send_rows(const char *url, int count, const char *options)
{
    return wait_for_exit(start_sending(url, count, options));
}

static void assert_each_once(const struct server *server, const char *points, gint64 count)
{
    g_assert_cmpint(query_int(server, format("SELECT count(v) FROM %s", points)), ==, count);
    g_assert_cmpint(query_int(server, format("SELECT count(distinct(v)) FROM %s", points)), ==,
                    count);
}

static const char *saved_path(const struct outcome *outcome)
{
    assert_status(outcome, 1);
    assert_contains(outcome->err, "saved in /");
    const char *path = strstr(outcome->err, "saved in /") + strlen("saved in ");
    return keep(g_strndup(path, strcspn(path, "\n")));
}

static const char *dead_url(void)
{
    g_setenv("no_proxy", "*", TRUE);
    return format("http://127.0.0.1:%d", reserve_port());
}

static double time_of_request(const struct server *mock, int number)
{
    const char *log = read_file(mock->process->out_path);
    const char *start = format("request %d at ", number);
    assert_contains(log, start);
    return strtod(strstr(log, start) + strlen(start), NULL);
}

static void test_restart_in_mid_run(void)
{
    struct server *server = start_influxd("");
    if (!server)
        return;
    write_file("count",
               "i=0; until [ -e enough ]; do seq $((i + 1)) $((i += 20)); sleep .02; done");
    const char *options =
        format("url: '%s', database: db, events: [n], flush-interval: 0s, drain-timeout: 2min",
               server->url);
    struct process *pavcore = start_pavcore(
        "-c", influx_pipeline(options, "sources: [{plugin: exec, name: n, command: sh count, "
                                       "stream: true, columns: [v]}]"));
    wait_for_at_least(server, "SELECT count(v) FROM n", 100);
    server_kill(server);
    wait_for_text(pavcore->err_path, "buffering and retrying");
    server_start(server);
    wait_for_text(pavcore->err_path, "takes points again");
    write_file("enough", "");
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 0);
    assert_each_once(server, "n", int_at(outcome->stats, "events", "n"));
}

static void test_undelivered_points_are_saved(void)
{
    struct server *server = start_influxd("");
    if (!server)
        return;
    const struct outcome *outcome =
        send_rows(dead_url(), 7000, "database: db, drain-timeout: 200ms");
    g_assert_cmpint(db_counter(outcome, "saved"), ==, 7000);
    server_request(server, "/write?db=db", format("--data-binary '@%s'", saved_path(outcome)));
    assert_each_once(server, "row", 7000);
}

static void test_full_buffer_drops_and_counts(void)
{
    const struct outcome *outcome =
        send_rows(dead_url(), 20000, "database: db, buffer-size: 64KiB, drain-timeout: 0s");
    size_t size = strlen(read_file(saved_path(outcome)));
    g_assert_cmpint(size, <=, 65536);
    g_assert_cmpint(size, >, 65536 - 200);
    g_assert_cmpint(db_counter(outcome, "saved") + db_counter(outcome, "omitted-points"), ==,
                    20000);
    assert_contains(outcome->err, "`buffer-size` of 65536 bytes is full");
}

static void test_recording_waits_for_room(void)
{
    struct server *mock = start_mock(ARGS("204"));
    const struct outcome *outcome = send_rows(mock->url, 5000, "database: db, buffer-size: 4KiB");
    assert_status(outcome, 0);
    g_assert_cmpint(db_counter(outcome, "written"), ==, 5000);
}

static void test_hung_server_stalls_nothing(void)
{
    struct server *mock = start_mock(ARGS("hang"));
    const char *options = format("url: '%s', database: db, events: [n], flush-interval: 0s, "
                                 "buffer-size: 1KiB, timeout: 1h, drain-timeout: 0s",
                                 mock->url);
    struct process *pavcore = start_pavcore(
        "-c", influx_pipeline(options, "sources: [{plugin: exec, name: n, stream: true,\n"
                                       "  command: [sh, -c, 'seq 500; sleep 600']}]\n"
                                       "rules: ['n == 500 : json']"));
    wait_for_text(mock->process->out_path, "request 0");
    wait_for_text(pavcore->out_path, "500");
    kill(pavcore->pid, SIGTERM);
    assert_contains(read_file(saved_path(wait_for_exit(pavcore))), " value=1");
}

static void test_too_large_is_split(void)
{
    struct server *server = start_influxd("max-body-size = 20000");
    if (!server)
        return;
    const struct outcome *outcome = send_rows(server->url, 3000, "database: db, gzip: false");
    assert_status(outcome, 0);
    g_assert_cmpint(db_counter(outcome, "requests"), >, 5);
    assert_each_once(server, "row", 3000);

    outcome = send_rows(start_mock(ARGS("413"))->url, 3, "database: db");
    g_assert_cmpint(db_counter(outcome, "bad-points"), ==, 3);
    g_assert_cmpint(db_counter(outcome, "requests"), ==, 5);
}

static void test_bad_request_is_not_retried(void)
{
    struct server *server = start_influxd("");
    if (!server)
        return;
    server_request(server, "/write?db=db", "--data-binary 'a value=\"text\"'");
    const struct outcome *outcome = run_pavcore(
        "-c",
        influx_pipeline(format("url: '%s', database: db, events: [a, b], health-interval: 0s, "
                               "flush-interval: 1h",
                               server->url),
                        "sources: [{plugin: exec, name: a, command: seq 2, stream: true},\n"
                        "          {plugin: exec, name: b, command: seq 3, stream: true}]"));
    assert_contains(outcome->err, "field type conflict");
    g_assert_cmpint(db_counter(outcome, "requests"), ==, 1);
    g_assert_cmpint(db_counter(outcome, "bad-points"), ==, 2);
    g_assert_cmpint(query_int(server, "SELECT count(value) FROM b"), ==, 3);

    outcome = send_rows(start_mock(ARGS("422", "204"))->url, 4, "bucket: b");
    g_assert_cmpint(db_counter(outcome, "requests"), ==, 1);
    g_assert_cmpint(db_counter(outcome, "bad-points"), ==, 4);
}

static void test_login_page_is_no_success(void)
{
    struct server *mock = start_mock(ARGS("200=\n<!DOCTYPE html><form>Sign in</form>"));
    const struct outcome *outcome = send_rows(mock->url, 5, "database: db");
    assert_contains(read_file(saved_path(outcome)), " v=5");
    assert_contains(outcome->err, "HTTP 200 with a web page");
    g_assert_cmpint(db_counter(outcome, "written"), ==, 0);
    g_assert_cmpint(db_counter(outcome, "saved"), ==, 5);

    outcome = send_rows(start_mock(ARGS("200={}"))->url, 5, "database: db");
    assert_status(outcome, 0);
    g_assert_cmpint(db_counter(outcome, "written"), ==, 5);
}

static void test_missing_org(void)
{
    struct server *mock = start_mock(
        ARGS("400={\"code\":\"invalid\",\"message\":\"Please provide either orgID or org\"}"));
    const struct outcome *outcome = send_rows(mock->url, 5, "bucket: b");
    assert_contains(read_file(saved_path(outcome)), " v=5");
    assert_contains(outcome->err, "set `org`");
    g_assert_cmpint(db_counter(outcome, "saved"), ==, 5);
}

static void test_every_point_rejected(void)
{
    struct server *server = start_influxd("");
    if (!server)
        return;
    server_request(server, "/write?db=db", "--data-binary 'row v=\"text\"'");
    const struct outcome *outcome = send_rows(server->url, 30, "database: db, batch-size: 7");
    assert_contains(outcome->err, "rejected every point: HTTP 400");
    assert_contains(outcome->err, "field type conflict");
    server_request(server, "/query", "--data-urlencode 'q=CREATE DATABASE other'");
    server_request(server, "/write?db=other", format("--data-binary '@%s'", saved_path(outcome)));
    assert_each_once(server, "other..row", 30);

    /* One bad batch among good ones is the fault of its points. */
    outcome = send_rows(start_mock(ARGS("400", "204"))->url, 30,
                        "database: db, batch-size: 7, connections: 1");
    assert_status(outcome, 0);
    g_assert_cmpint(db_counter(outcome, "bad-points"), ==, 7);
    g_assert_cmpint(db_counter(outcome, "saved"), ==, 0);
}

static void test_retry_after(void)
{
    struct server *mock = start_mock(ARGS("429:1", "503:1", "500", "204"));
    const struct outcome *outcome = send_rows(mock->url, 10, "database: db, gzip: false");
    assert_status(outcome, 0);
    g_assert_cmpint(db_counter(outcome, "retries"), ==, 3);
    g_assert_cmpint(db_counter(outcome, "written"), ==, 10);
    g_assert_cmpfloat(time_of_request(mock, 1) - time_of_request(mock, 0), >=, 1);
    g_assert_cmpfloat(time_of_request(mock, 2) - time_of_request(mock, 1), >=, 1);
    g_assert_cmpstr(read_file("request-0"), ==, read_file("request-3"));

    mock = start_mock(ARGS("503:Fri, 01 Jan 2100 00:00:00 GMT", "204"));
    outcome = send_rows(mock->url, 10, "database: db, drain-timeout: 1s");
    g_assert_cmpint(db_counter(outcome, "saved"), ==, 10);
}

static void test_v2_and_v3(void)
{
    struct server *mock = start_mock(ARGS("204"));
    g_setenv("TEST_TOKEN", SECRET, TRUE);
    assert_status(send_rows(mock->url, 3, "org: a&b, bucket: my bucket, token: '${TEST_TOKEN}'"),
                  0);
    write_file("token", SECRET "\r\n");
    assert_status(send_rows(mock->url, 3, "api: v3, database: db, token-file: token"), 0);

    const char *log = read_file(mock->process->out_path);
    assert_contains(log, "/api/v2/write [org=a&b] [bucket=my bucket] [precision=ns]");
    assert_contains(log, "[Authorization=Token " SECRET "]");
    assert_contains(log, "/api/v3/write_lp [db=db] [precision=nanosecond]");
    assert_contains(log, "[Content-Encoding=gzip] [Authorization=Bearer " SECRET "]");
    g_assert_cmpstr(run_shell("gzip -dc <request-1 | grep -c ^row,")->out, ==, "3\n");
}

static void test_secrets_stay_secret(void)
{
    struct server *mock = start_mock(ARGS("401"));
    const struct outcome *outcome = send_rows(mock->url, 3, "bucket: b, token: " SECRET);
    assert_lacks(read_file(saved_path(outcome)), SECRET);
    assert_contains(outcome->err, "HTTP 401 Token ***");
    assert_lacks(outcome->err, SECRET);
    g_assert_cmpint(db_counter(outcome, "requests"), ==, 1);

    outcome = run_pavcore("--check", "-c", "pipeline.yaml", "-i", "rows.csv");
    assert_status(outcome, 0);
    assert_lacks(format("%s%s", outcome->out, outcome->err), SECRET);

    outcome =
        send_rows(format("http://me:" SECRET "@%s", mock->url + strlen("http://")), 1, "bucket: b");
    assert_status(outcome, 2);
    assert_lacks(outcome->err, SECRET);
    assert_status(send_rows(mock->url, 1, "bucket: b, token: \"a\\r\\nEvil: 1\""), 2);
}

static void test_replaced_token(void)
{
    struct server *mock = start_mock(ARGS("401", "204"));
    write_file("token", "old");
    const char *options = format("url: '%s', bucket: b, token-file: token, events: [n], "
                                 "flush-interval: 0s, connections: 1",
                                 mock->url);
    struct process *pavcore = start_pavcore(
        "-c", influx_pipeline(options, "sources: [{plugin: exec, name: n, command: echo 1}]"));
    wait_for_text(pavcore->err_path, "check the token");
    write_file("token", "new");
    kill(pavcore->pid, SIGHUP);
    wait_for_text(pavcore->err_path, "takes points again");
    kill(pavcore->pid, SIGTERM);
    assert_status(wait_for_exit(pavcore), 0);
    assert_contains(read_file(mock->process->out_path), "Token new");
}

static void test_tls_and_password(void)
{
    if (!need_program("openssl"))
        return;
    assert_status(run_shell("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                            "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 "
                            "-keyout key.pem -out cert.pem"),
                  0);
    struct server *server = start_influxd("auth-enabled = true\nhttps-enabled = true\n"
                                          "https-certificate = 'cert.pem'\n"
                                          "https-private-key = 'key.pem'");
    if (!server)
        return;
    query_series(server, "CREATE USER me WITH PASSWORD '" SECRET "' WITH ALL PRIVILEGES");
    server->curl_options = "--cacert cert.pem -u me:" SECRET;

    const char *login = "database: db, username: me, password: " SECRET;
    const struct outcome *outcome = send_rows(server->url, 5, login);
    assert_contains(outcome->err, "`ca-file`");
    g_assert_cmpint(db_counter(outcome, "saved"), ==, 5);
    outcome =
        send_rows(server->url, 5, "database: db, username: me, password: no, ca-file: cert.pem");
    assert_contains(outcome->err, "HTTP 401");
    outcome = send_rows(server->url, 5, format("%s, ca-file: cert.pem", login));
    assert_contains(outcome->err, "`create-database: true`");
    assert_status(
        send_rows(server->url, 5, format("%s, ca-file: cert.pem, create-database: true", login)),
        0);
    assert_each_once(server, "row", 5);
}

static void test_mistakes(void)
{
    const char *cases[][2] = {
        {"database: db", "either the `url`"},
        {"url: 'file:///none', database: db", "http://HOST:PORT"},
        {format("url: '%s'", dead_url()), "either a `database`"},
        {format("url: '%s', bucket: b, token-file: absent", dead_url()), "absent"},
        {format("url: '%s', bucket: b, username: me", dead_url()), "`password`"},
        {"path: absent/out.lp", "create its folder"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = run_pavcore(
            "--check", "-c", influx_pipeline(cases[i][0], "sources: [{plugin: exec, path: f}]"));
        assert_status(outcome, 2);
        assert_contains(outcome->err, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/influx/restart-in-mid-run", test_restart_in_mid_run);
    add_test("/influx/undelivered-points-are-saved", test_undelivered_points_are_saved);
    add_test("/influx/full-buffer-drops-and-counts", test_full_buffer_drops_and_counts);
    add_test("/influx/recording-waits-for-room", test_recording_waits_for_room);
    add_test("/influx/hung-server-stalls-nothing", test_hung_server_stalls_nothing);
    add_test("/influx/too-large-is-split", test_too_large_is_split);
    add_test("/influx/bad-request-is-not-retried", test_bad_request_is_not_retried);
    add_test("/influx/login-page-is-no-success", test_login_page_is_no_success);
    add_test("/influx/missing-org", test_missing_org);
    add_test("/influx/every-point-rejected", test_every_point_rejected);
    add_test("/influx/retry-after", test_retry_after);
    add_test("/influx/v2-and-v3", test_v2_and_v3);
    add_test("/influx/secrets-stay-secret", test_secrets_stay_secret);
    add_test("/influx/replaced-token", test_replaced_token);
    add_test("/influx/tls-and-password", test_tls_and_password);
    add_test("/influx/mistakes", test_mistakes);
    return g_test_run();
}
