/* Against a real Alertmanager, and a mock for the faults that it cannot be made to have. */
#include "actions/influx/tests/servers.h"

#include <signal.h>

#define ALERTS "/api/v2/alerts"
#define counter(outcome, name) int_at((outcome)->stats, "actions", "webhook-1", "counters", name)

static const struct outcome *post(const struct server *server, const char *table, const char *test,
                                  const char *options)
{
    return run_pavcore(
        "-i", write_file("in.csv", table), "-r",
        format("%s : webhook(url=\"%s/hook/s3cr3t\"%s)", test, server->url, options));
}

static const char *rows(int count)
{
    GString *table = g_string_new("v\n");
    for (int i = 1; i <= count; i++)
        g_string_append_printf(table, "%d\n", i);
    return keep(g_string_free(table, FALSE));
}

static JsonObject *request_at(int number)
{
    return json_node_get_object(parse_json(read_file(format("request-%d", number))));
}

static double time_of_request(const struct server *mock, int number)
{
    const char *start = format("request %d at ", number);
    return g_ascii_strtod(strstr(read_file(mock->process->out_path), start) + strlen(start), NULL);
}

static void test_json(void)
{
    struct server *mock = start_mock(ARGS("200"));
    const struct outcome *outcome = post(mock, "time,v,k\n0,9,\"a\"\"\033\xff\"\n1,1,b\n",
                                         "row.v > 5 for 0s", ", host=here, token=t0k3n");
    assert_status(outcome, 0);
    assert_shell(
        "cat request-* | jq -se '[.[].findings[] | .state] == [\"firing\", \"resolved\"]'");
    g_assert_cmpstr(text_at(request_at(0), "host"), ==, "here");
    JsonArray *findings = json_object_get_array_member(request_at(0), "findings");
    g_assert_cmpstr(text_at(json_array_get_object_element(findings, 0), "fields", "k"), ==,
                    "a\"\033\uFFFD");
    assert_contains(read_file(mock->process->out_path), " /hook/s3cr3t ");
    assert_contains(read_file(mock->process->out_path), "[Authorization=Bearer t0k3n]");
    assert_contains(read_file(mock->process->out_path), "[Content-Type=application/json]");
}

static void test_batches_keep_their_order(void)
{
    const struct outcome *outcome =
        post(start_mock(ARGS("200<20000")), rows(3000), "row.v > 0", ", buffer-size=200KiB");
    assert_status(outcome, 0);
    g_assert_cmpint(counter(outcome, "sent"), ==, 3000);
    assert_shell("find request-* -size +19999c | grep . && "
                 "cat $(find request-* -size -20000c | sort -V) | "
                 "jq -se '[.[].findings[].value] == [range(1; 3001)]'");
    outcome = post(start_mock(ARGS("200")), rows(3000), "row.v > 0", "");
    g_assert_cmpint(counter(outcome, "requests"), <, 10);
}

static void test_slack(void)
{
    const struct outcome *outcome =
        post(start_mock(ARGS("200")), "v,k\n9,<!channel> & <http://x|y>\n", "row.v > 5",
             ", format=slack");
    assert_status(outcome, 0);
    assert_contains(text_at(request_at(0), "text"), "&lt;!channel&gt; &amp; &lt;http://x|y&gt;");
    assert_lacks(text_at(request_at(0), "text"), "<");
    g_assert_false(json_object_get_boolean_member(request_at(0), "mrkdwn"));

    outcome = post(start_mock(ARGS("429:1", "200")), rows(500), "row.v > 0", ", format=slack");
    g_assert_cmpint(counter(outcome, "sent") + counter(outcome, "omitted-findings"), ==, 500);
    g_assert_cmpint(counter(outcome, "sent"), ==, 20);
    assert_contains(text_at(request_at(1), "text"), "and 480 more");
}

static void test_retries(void)
{
    struct server *mock = start_mock(ARGS("503", "429:1", "200"));
    const struct outcome *outcome = post(mock, rows(1), "row.v > 0", ", drain-timeout=3min");
    assert_status(outcome, 0);
    g_assert_cmpint(counter(outcome, "retries"), ==, 2);
    g_assert_cmpint(counter(outcome, "sent"), ==, 1);
    g_assert_cmpfloat(time_of_request(mock, 2) - time_of_request(mock, 1), >=, 1);
    g_assert_cmpstr(read_file("request-2"), ==, read_file("request-0"));
}

static void test_what_is_given_up_is_counted(void)
{
    struct server down = {.url = format("http://127.0.0.1:%d", reserve_port())};
    const struct outcome *outcome =
        post(&down, rows(1000), "row.v > 0", ", buffer-size=4KiB, drain-timeout=0s");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "`buffer-size` of 4096 bytes is full");
    assert_contains(outcome->err, "findings were not delivered");
    g_assert_cmpint(counter(outcome, "omitted-findings"), ==, 1000);

    outcome = post(start_mock(ARGS("400=no such field")), rows(1), "row.v > 0", "");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "HTTP 400 no such field");
    g_assert_cmpint(counter(outcome, "bad-findings"), ==, 1);
    g_assert_cmpint(counter(outcome, "requests"), ==, 1);

    outcome =
        post(start_mock(ARGS("hang")), rows(1), "row.v > 0", ", timeout=1h, drain-timeout=200ms");
    assert_status(outcome, 1);
    g_assert_cmpint(counter(outcome, "omitted-findings"), ==, 1);
}

static void assert_keeps_secret(const struct outcome *outcome, int status)
{
    assert_status(outcome, status);
    assert_lacks(outcome->out, "s3cr3t");
    assert_lacks(outcome->err, "s3cr3t");
}

static void test_secrets(void)
{
    struct server *mock = start_mock(ARGS("404=Cannot POST \\/hook\\/s3cr3t", "401", "200"));
    assert_keeps_secret(post(mock, rows(1), "row.v > 0", ", alert=no"), 2);
    assert_keeps_secret(post(mock, rows(1), "row.v > 0", ""), 1);
    assert_keeps_secret(post(mock, rows(1), "row.v > 0", ", token=my-s3cr3t"), 1);
    assert_keeps_secret(post(mock, rows(1), "row.v > 0", "), alert, json(path=-"), 0);
    assert_lacks(read_file("request-2"), "s3cr3t");

    const char *const *wrong =
        ARGS("row.v >> 0 : webhook(url=\"%s\")", "row.nope > 0 : webhook(url=\"%s\")",
             "row.v > 0 : webhook(url=\"%s)", "row.v > 0 : webhook(\"%s\")",
             "row.v > 0 : webhook(ur=%s)", "row.v > 0 : wehbook(url=%s)",
             "row.v > 0 webhook(url=%s)", "row.v > 0 : webhook(url=x%s)",
             "row.v > 0 : webhook(url=%s, format=xml)", "row.v > 0 : webhook(url=%s) alert",
             "row.v > 0 : webhook(url=%s, token='a, s3cr3t', timeout)");
    for (; *wrong; wrong++) {
        g_autoptr(GString) rule = g_string_new(*wrong);
        g_string_replace(rule, "%s", "http://me:s3cr3t@127.0.0.1:1/s3cr3t?key=s3cr3t", 0);
        assert_keeps_secret(run_pavcore("-i", "in.csv", "--check", "-r", rule->str), 2);
    }

    g_setenv("HOOK", "http://127.0.0.1:1/s3cr3t", TRUE);
    write_file(
        "p.yaml",
        "actions: [{plugin: webhook, name: hook, url: '${HOOK}', headers: {X-Key: s3cr3t}}]\n"
        "rules: ['row.v > 0 : hook, webhook(url=\"${HOOK}\"), hook(token=s3cr3t)']\n");
    const struct outcome *outcome = run_pavcore("-i", "in.csv", "-c", "p.yaml", "--check");
    assert_keeps_secret(outcome, 0);
    assert_contains(outcome->out, "posts to http://127.0.0.1:1\n");
    assert_status(
        run_pavcore("-i", "in.csv", "-c", "p.yaml", "--check", "--set", "hook.token=a\r\nX: b"), 2);
}

static void set_metric(const char *text)
{
    g_assert_true(g_file_set_contents("metric", text, -1, NULL));
}

static void test_alertmanager(void)
{
    struct server *server = start_alertmanager();
    if (!server)
        return;
    set_metric("job,v\n\"a\"\"{b}\\\",9\nquiet,1\n");
    write_file(
        "p.yaml",
        format("sources: [{plugin: exec, name: m, path: metric, format: csv, interval: 50ms}]\n"
               "actions: [{plugin: webhook, url: '%s', format: alertmanager, host: here,\n"
               "           tags: {team: db}, flush-interval: 0s, repeat-interval: 200ms}]\n"
               "rules: [{name: high, severity: critical, rule: 'm.v > 5 for 100ms by job : "
               "webhook'}]\n",
               server->url));
    struct process *pavcore = start_pavcore("-c", "p.yaml");
    JsonArray *alerts =
        json_node_get_array(parse_json(wait_for_answer(server, ALERTS, "high", true)));
    g_assert_cmpuint(json_array_get_length(alerts), ==, 1);
    JsonObject *alert = json_array_get_object_element(alerts, 0);
    g_assert_cmpstr(text_at(alert, "labels", "by_job"), ==, "a\"{b}\\");
    g_assert_cmpstr(text_at(alert, "labels", "instance"), ==, "here");
    g_assert_cmpstr(text_at(alert, "labels", "severity"), ==, "critical");
    g_assert_cmpstr(text_at(alert, "labels", "team"), ==, "db");
    g_assert_cmpstr(text_at(alert, "annotations", "summary"), ==, "m.v = 9");

    /* It forgets its alerts in a restart, and is reminded. */
    server_kill(server);
    server_start(server);
    wait_for_answer(server, ALERTS, text_at(alert, "startsAt"), true);

    set_metric("job,v\n\"a\"\"{b}\\\",2\n");
    wait_for_answer(server, ALERTS, "high", false);
    kill(pavcore->pid, SIGTERM);
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 0);
    g_assert_cmpint(int_at(outcome->stats, "actions", "webhook", "counters", "sent"), ==, 2);

    assert_status(run_pavcore("-i", write_file("in.csv", "v,a b\n9,\xff\n"), "-r",
                              format("row.v > 5 by \"a b\" : webhook(url=%s, format=alertmanager)",
                                     server->url)),
                  0);
    wait_for_answer(server, ALERTS, "\"a_b\":\"\\\\xff\"", true);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_setenv("no_proxy", "*", TRUE);
    add_test("/webhook/json", test_json);
    add_test("/webhook/batches-keep-their-order", test_batches_keep_their_order);
    add_test("/webhook/slack", test_slack);
    add_test("/webhook/retries", test_retries);
    add_test("/webhook/what-is-given-up-is-counted", test_what_is_given_up_is_counted);
    add_test("/webhook/secrets", test_secrets);
    add_test("/webhook/alertmanager", test_alertmanager);
    return g_test_run();
}
