/* Servers on loopback, for one test: each is stopped when the test ends. */
#pragma once

#include "harness.h"

struct server {
    const char *url;
    const char *const *argv;
    const char *curl_options; /* For the test's own requests. */
    struct process *process;  /* NULL while it is down. */
};

/* A port that refuses connections, and that nothing else on the machine will be given. */
int reserve_port(void);

/* Has a database `db`, unless `http_settings` turn on authentication; with https-enabled in them it
 * needs cert.pem. The test is skipped, and the result NULL, if the program is not installed. */
struct server *start_influxd(const char *http_settings);
struct server *start_victoria_metrics(void);
struct server *start_alertmanager(void);
/* It scrapes `target`, a HOST:PORT, every second. */
struct server *start_prometheus(const char *target);
/* See common/http/mock.c for the answers. */
struct server *start_mock(const char *const *answers);
void server_kill(struct server *server);
void server_start(struct server *server);

/* Retries until the server answers. `arguments` are curl's, for a shell. */
const char *server_request(const struct server *server, const char *path, const char *arguments);
/* Asks again until the answer holds `text`, or no longer does, and returns that answer. */
const char *wait_for_answer(const struct server *server, const char *path, const char *text,
                            bool present);
/* The series that an InfluxQL query gives, or NULL; the test fails on an error. */
JsonArray *query_series(const struct server *server, const char *query);
/* The rows of the first of them; perhaps none. Column 0 is the time. */
JsonArray *query_rows(const struct server *server, const char *query);
JsonNode *cell_at(JsonArray *rows, guint row, guint column);
/* The first value that a query gives, or 0. */
gint64 query_int(const struct server *server, const char *query);
const char *query_text(const struct server *server, const char *query);
void wait_for_at_least(const struct server *server, const char *query, gint64 least);

/* Writes a pipeline with `rest` and an influx action called db, and returns its path. */
const char *influx_pipeline(const char *options, const char *rest);
#define db_counter(outcome, name) int_at((outcome)->stats, "actions", "db", "counters", name)
