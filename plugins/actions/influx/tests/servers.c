#include "servers.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void close_socket(void *fd)
{
    close(GPOINTER_TO_INT(fd));
}

/* A server that sets SO_REUSEADDR can listen on the port while this socket keeps it. */
int reserve_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    g_assert_no_errno(bind(fd, (struct sockaddr *)&address, size));
    g_assert_no_errno(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)));
    g_assert_no_errno(getsockname(fd, (struct sockaddr *)&address, &size));
    g_test_queue_destroy(close_socket, GINT_TO_POINTER(fd));
    return ntohs(address.sin_port);
}

void server_kill(struct server *server)
{
    if (!server->process)
        return;
    kill(server->process->pid, SIGKILL);
    waitpid(server->process->pid, NULL, 0);
    close(server->process->input);
    server->process = NULL;
}

void server_start(struct server *server)
{
    server->process = start_program(server->argv);
    /* Queued after the process, so that it runs before the process is freed. */
    g_test_queue_destroy((GDestroyNotify)server_kill, server);
}

static struct server *server_new(const char *const *argv)
{
    struct server *server = g_new0(struct server, 1);
    g_test_queue_free(server);
    /* Loopback traffic is not for a proxy that the environment may name. */
    g_setenv("no_proxy", "*", TRUE);
    server->argv = (const char *const *)g_strdupv((char **)argv);
    g_test_queue_destroy((GDestroyNotify)g_strfreev, (void *)server->argv);
    server->curl_options = "";
    server_start(server);
    return server;
}

const char *server_request(const struct server *server, const char *path, const char *arguments)
{
    gint64 deadline = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
    for (;;) {
        const struct outcome *outcome = run_shell(
            format("curl -sS %s %s '%s%s'", server->curl_options, arguments, server->url, path));
        if (outcome->status == 0)
            return outcome->out;
        if (g_get_monotonic_time() > deadline)
            g_error("%s%s", outcome->err, read_file(server->process->err_path));
        g_usleep(50 * G_TIME_SPAN_MILLISECOND);
    }
}

const char *wait_for_answer(const struct server *server, const char *path, const char *text,
                            bool present)
{
    for (gint64 deadline = g_get_monotonic_time() + 3 * G_TIME_SPAN_MINUTE;;) {
        const char *answer = server_request(server, path, "--noproxy '*' -g");
        if ((strstr(answer, text) != NULL) == present)
            return answer;
        if (g_get_monotonic_time() > deadline)
            g_error("%s %s `%s`:\n%s", path, present ? "lacks" : "still has", text, answer);
        g_usleep(200 * G_TIME_SPAN_MILLISECOND);
    }
}

struct server *start_influxd(const char *http_settings)
{
    if (!need_program("influxd") || !need_program("curl"))
        return NULL;
    int port = reserve_port();
    write_file("influxd.conf", format("reporting-enabled = false\n"
                                      "reporting-disabled = true\n"
                                      "bind-address = '127.0.0.1:0'\n"
                                      "[meta]\ndir = 'meta'\n"
                                      "[data]\ndir = 'data'\nwal-dir = 'wal'\n"
                                      "[monitor]\nstore-enabled = false\n"
                                      "[http]\nbind-address = '127.0.0.1:%d'\n%s\n",
                                      port, http_settings));
    struct server *server = server_new(ARGS("influxd", "run", "-config", "influxd.conf"));
    bool secure = strstr(http_settings, "https-enabled") != NULL;
    server->url = format("%s://127.0.0.1:%d", secure ? "https" : "http", port);
    server->curl_options = secure ? "--cacert cert.pem" : "";
    if (!strstr(http_settings, "auth-enabled"))
        query_series(server, "CREATE DATABASE db");
    return server;
}

struct server *start_victoria_metrics(void)
{
    if (!need_program("victoria-metrics") || !need_program("curl"))
        return NULL;
    const char *address = format("127.0.0.1:%d", reserve_port());
    struct server *server = server_new(
        ARGS("victoria-metrics", "-httpListenAddr", address, "-storageDataPath", "storage"));
    server->url = format("http://%s", address);
    server_request(server, "/health", "");
    return server;
}

struct server *start_alertmanager(void)
{
    if (!need_program("prometheus-alertmanager") || !need_program("curl"))
        return NULL;
    const char *address = format("127.0.0.1:%d", reserve_port());
    write_file("alertmanager.yml", "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n");
    struct server *server = server_new(
        ARGS("prometheus-alertmanager", "--config.file=alertmanager.yml", "--storage.path=alerts",
             "--cluster.listen-address=", "--web.listen-address", address));
    server->url = format("http://%s", address);
    server_request(server, "/-/ready", "-f");
    return server;
}

struct server *start_prometheus(const char *target)
{
    if (!need_program("prometheus") || !need_program("curl"))
        return NULL;
    const char *address = format("127.0.0.1:%d", reserve_port());
    write_file(
        "prometheus.yml",
        format("global: {scrape_interval: 1s}\n"
               "scrape_configs: [{job_name: pavcore, static_configs: [{targets: ['%s']}]}]\n",
               target));
    struct server *server =
        server_new(ARGS("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb",
                        "--web.listen-address", address));
    server->url = format("http://%s", address);
    return server;
}

struct server *start_mock(const char *const *answers)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, workload("http-mock"));
    g_strv_builder_addv(builder, (const char **)answers);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    struct server *server = server_new((const char *const *)argv);
    wait_for_text(server->process->out_path, "\n");
    server->url = format("http://127.0.0.1:%d", atoi(read_file(server->process->out_path)));
    return server;
}

JsonArray *query_series(const struct server *server, const char *query)
{
    write_file("query.txt", query);
    const char *answer =
        server_request(server, "/query?db=db&epoch=ns", "--data-urlencode q@query.txt");
    JsonNode *results = member_at(json_node_get_object(parse_json(answer)), ARGS("results"));
    JsonObject *result = json_array_get_object_element(json_node_get_array(results), 0);
    if (json_object_has_member(result, "error"))
        g_error("%s: %s", query, answer);
    JsonNode *series = json_object_get_member(result, "series");
    return series ? json_node_get_array(series) : NULL;
}

JsonArray *query_rows(const struct server *server, const char *query)
{
    JsonArray *series = query_series(server, query);
    return series ? json_object_get_array_member(json_array_get_object_element(series, 0), "values")
                  : json_node_get_array(parse_json("[]"));
}

JsonNode *cell_at(JsonArray *rows, guint row, guint column)
{
    g_assert_cmpuint(row, <, json_array_get_length(rows));
    return json_array_get_element(json_array_get_array_element(rows, row), column);
}

gint64 query_int(const struct server *server, const char *query)
{
    JsonArray *rows = query_rows(server, query);
    return json_array_get_length(rows) > 0 ? json_node_get_int(cell_at(rows, 0, 1)) : 0;
}

const char *query_text(const struct server *server, const char *query)
{
    return json_node_get_string(cell_at(query_rows(server, query), 0, 1));
}

void wait_for_at_least(const struct server *server, const char *query, gint64 least)
{
    WAIT_WHILE (query_int(server, query) < least)
        continue;
}

const char *influx_pipeline(const char *options, const char *rest)
{
    return write_file("pipeline.yaml",
                      format("actions: [{plugin: influx, name: db, %s}]\n%s\n", options, rest));
}
