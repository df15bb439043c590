/* Against the real promtool and Prometheus. */
#include "actions/influx/tests/servers.h"

#include <arpa/inet.h>
#include <signal.h>
#include <unistd.h>

struct exporter {
    struct server server;
    int port;
};

/* The source gives the lines of `table` once, and then stays silent. */
static struct exporter start_exporter(const char *table, const char *options, const char *rules)
{
    int port = reserve_port();
    write_file("in.csv", table);
    write_file("p.yaml", format("sources: [{plugin: exec, name: m, command: tail -n +1 -f in.csv, "
                                "stream: true, format: csv}]\n"
                                "actions: [{plugin: prometheus, listen: %d%s}]\nrules:\n%s",
                                port, options, rules));
    struct process *pavcore = start_pavcore("-c", "p.yaml");
    wait_for_text(pavcore->err_path, format("serving http://127.0.0.1:%d/metrics", port));
    return (struct exporter){
        {format("http://127.0.0.1:%d", port), .curl_options = "", .process = pavcore}, port};
}

static const struct outcome *stop_exporter(const struct exporter *exporter)
{
    kill(exporter->server.process->pid, SIGTERM);
    const struct outcome *outcome = wait_for_exit(exporter->server.process);
    assert_status(outcome, 0);
    return outcome;
}

static const char *wait_for_line(const struct exporter *exporter, const char *line)
{
    return wait_for_answer(&exporter->server, "/metrics", format("\n%s\n", line), true);
}

static void wait_for_result(const struct server *prometheus, const char *query, const char *result)
{
    const char *path =
        format("/api/v1/query?query=%s", keep(g_uri_escape_string(query, NULL, FALSE)));
    wait_for_answer(prometheus, path, result, true);
}

static void test_real_prometheus(void)
{
    if (!need_program("promtool") || !need_program("prometheus") || !need_program("curl"))
        return;
    struct exporter exporter = start_exporter(
        "job,size [B],wait [ms]\n\"a\"\"} 1\\\",1024,3\nb,1023,3\nb,0,100\n\xff\033,4096,3\n", "",
        "- {name: sizes, rule: 'hist(m.size) by job'}\n"
        "- {name: waits, rule: 'hist(m.wait, 200ms)'}\n"
        "- {name: total, rule: 'sum(m.wait, all) > 1h by job'}\n"
        "- {name: big, rule: 'm.size > 1000'}\n"
        "- {name: slow, rule: 'm.wait > 50ms for 0s by job'}\n");
    struct server *prometheus = start_prometheus(format("127.0.0.1:%d", exporter.port));
    wait_for_line(&exporter, "pavcore_distribution_seconds_count{rule=\"waits\"} 4");
    wait_for_line(&exporter, "pavcore_value_seconds{rule=\"total\",by_job=\"b\"} 0.103");
    const char *page = wait_for_line(
        &exporter, "pavcore_distribution_bytes_sum{rule=\"sizes\",by_job=\"b\"} 1023");
    assert_contains(page, "pavcore_findings_total{rule=\"big\"} 3\n");
    assert_contains(page, "pavcore_events_lost_total{source=\"m\"} 0\n");
    assert_contains(page, "pavcore_firing{rule=\"slow\",by_job=\"b\"} 1\n");
    assert_contains(page, "_bucket{rule=\"sizes\",by_job=\"b\",le=\"0\"} 1\n");
    write_file("page.txt", page);
    assert_shell("promtool check metrics <page.txt");

    wait_for_result(prometheus, "sum(pavcore_distribution_bytes_bucket{le='1023'})", ",\"2\"]");
    wait_for_result(prometheus, "pavcore_distribution_bytes_sum == 1024",
                    "\"by_job\":\"a\\\"} 1\\\\\"");
    wait_for_result(prometheus, "histogram_quantile(0.5, pavcore_distribution_seconds_bucket)",
                    ",\"0.003");

    assert_shell("echo b,1,1 >>in.csv");
    wait_for_answer(&exporter.server, "/metrics", "pavcore_firing", false);
    stop_exporter(&exporter);
}

static void test_series_are_bounded(void)
{
    if (!need_program("curl"))
        return;
    struct exporter exporter = start_exporter(
        "k,v\na,1\nb,1\nc,1\nd,1\n", ", max-series: 2",
        "- {name: many, rule: 'count(m, all) by k'}\n- {name: one, rule: 'count(m, all)'}\n");
    wait_for_line(&exporter, "pavcore_value{rule=\"many\",k=\"b\"} 1");
    assert_lacks(wait_for_line(&exporter, "pavcore_value{rule=\"one\"} 4"), "k=\"c\"");
    assert_contains(stop_exporter(&exporter)->err, "many has more than 2 keys");
}

static void test_a_silent_series_goes(void)
{
    if (!need_program("curl"))
        return;
    struct exporter exporter = start_exporter("v\n", "", "- 'max(m.v, 100ms) > 99'\n");
    struct process *feeder =
        start_program(ARGS("sh", "-c", "while echo 7 >>in.csv; do sleep 0.1; done"));
    wait_for_line(&exporter, "pavcore_value{rule=\"rule-1\"} 7");
    kill(feeder->pid, SIGTERM);
    wait_for_exit(feeder);
    wait_for_answer(&exporter.server, "/metrics", "pavcore_value", false);
    stop_exporter(&exporter);
}

static void test_slow_clients_hold_up_nothing(void)
{
    if (!need_program("curl"))
        return;
    struct exporter exporter = start_exporter("v\n1\n", "", "- m.v > 0\n");
    struct sockaddr_in address = {AF_INET, htons(exporter.port), {htonl(INADDR_LOOPBACK)}};
    int clients[200];
    for (size_t i = 0; i < G_N_ELEMENTS(clients); i++) {
        const char *start = i % 10 ? "GET /metrics HTTP/1.1\r\nHost:" : "\xff\xfe nonsense\r\n\r\n";
        clients[i] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        g_assert_no_errno(connect(clients[i], (struct sockaddr *)&address, sizeof address));
        send(clients[i], start, strlen(start), MSG_NOSIGNAL);
    }
    server_request(&exporter.server, "/metrics", "-f --max-time 50");
    assert_shell("echo 2 >>in.csv");
    wait_for_line(&exporter, "pavcore_findings_total{rule=\"rule-1\"} 2");
    assert_contains(server_request(&exporter.server, "/other", "-i"), " 404 ");
    assert_contains(server_request(&exporter.server, "/metrics", "-i -d x"), " 405 ");

    const struct outcome *second = run_pavcore("-c", "p.yaml");
    assert_status(second, 1);
    assert_contains(second->err, "Address already in use");
    assert_status(run_pavcore("-c", "p.yaml", "--check", "--set", "prometheus.listen=99999"), 2);
    stop_exporter(&exporter);
    for (size_t i = 0; i < G_N_ELEMENTS(clients); i++)
        close(clients[i]);
}

/* The mapped form is loopback too, and collides as 0.0.0.0 does. */
static void test_another_address_needs_a_restart(void)
{
    if (!need_program("curl"))
        return;
    struct exporter exporter = start_exporter("v\n1\n", "", "- m.v > 0\n");
    const struct process *pavcore = exporter.server.process;
    assert_shell("sed -i -E 's/listen: ([0-9]+)/listen: \"[::ffff:127.0.0.1]:\\1\"/' p.yaml");
    kill(pavcore->pid, SIGHUP);
    wait_for_text(pavcore->err_path, "cannot reload");
    wait_for_line(&exporter, "pavcore_findings_total{rule=\"rule-1\"} 1");
    assert_contains(stop_exporter(&exporter)->err, "on the same port needs a restart");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_setenv("no_proxy", "*", TRUE);
    add_test("/prometheus/real-prometheus", test_real_prometheus);
    add_test("/prometheus/series-are-bounded", test_series_are_bounded);
    add_test("/prometheus/a-silent-series-goes", test_a_silent_series_goes);
    add_test("/prometheus/slow-clients-hold-up-nothing", test_slow_clients_hold_up_nothing);
    add_test("/prometheus/another-address-needs-a-restart", test_another_address_needs_a_restart);
    return g_test_run();
}
