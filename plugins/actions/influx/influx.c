/* The influx action: findings, events and health counters as points in a time-series database. */
#include "common/http/http.h"
#include "common/output/file.h"
#include "outbox.h"
#include "points.h"

#include <unistd.h>

static const struct pav_option options[] = {
    PAV_OPTION(.name = "url", .type = PAV_OPTION_TEXT,
               .help = "The server, such as https://influx.example.org:8086"),
    PAV_OPTION(.name = "api", .type = PAV_OPTION_TEXT,
               .choices = (const char *const[]){"v1", "v2", "v3", NULL},
               .help = "The write API; by default v2 with a bucket, and else v1"),
    PAV_OPTION(.name = "database", .type = PAV_OPTION_TEXT,
               .help = "For InfluxDB 1.x and 3.x, and VictoriaMetrics"),
    PAV_OPTION(.name = "create-database", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "Create the database if InfluxDB 1.x lacks it"),
    PAV_OPTION(.name = "retention-policy", .type = PAV_OPTION_TEXT, .help = "For InfluxDB 1.x"),
    PAV_OPTION(.name = "bucket", .type = PAV_OPTION_TEXT, .help = "For InfluxDB 2.x"),
    PAV_OPTION(.name = "org", .type = PAV_OPTION_TEXT, .help = "For InfluxDB 2.x"),
    PAV_OPTION(.name = "token", .type = PAV_OPTION_TEXT, .flags = PAV_OPTION_SECRET,
               .help = "An API token, best taken from the environment: ${INFLUX_TOKEN}"),
    PAV_OPTION(.name = "token-file", .type = PAV_OPTION_TEXT,
               .help = "A file that holds the token; it may be replaced during a run"),
    PAV_OPTION(.name = "username", .type = PAV_OPTION_TEXT, .help = "For basic authentication"),
    PAV_OPTION(.name = "password", .type = PAV_OPTION_TEXT, .flags = PAV_OPTION_SECRET,
               .help = "Its password, best taken from the environment"),
    PAV_OPTION(.name = "password-file", .type = PAV_OPTION_TEXT,
               .help = "A file that holds the password"),
    PAV_OPTION(.name = "path", .type = PAV_OPTION_TEXT,
               .help =
                   "Write line protocol to this file instead of a server; - is standard output"),
    PAV_OPTION(.name = "append", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "Keep what that file holds already"),
    PAV_OPTION(.name = "host", .type = PAV_OPTION_TEXT,
               .help = "The tag `host`; by default this machine's name"),
    PAV_OPTION(.name = "job", .type = PAV_OPTION_TEXT,
               .help = "The tag `job`; by default the target's name, or pavcore"),
    PAV_OPTION(.name = "tags", .type = PAV_OPTION_MAP, .help = "Further tags for every point"),
    PAV_OPTION(.name = "max-series", .type = PAV_OPTION_INT, .fallback = "10000", .minimum = "0",
               .maximum = "10000000",
               .help = "How many series the keys of one aggregate may make; further keys are "
                       "tagged (other)"),
    PAV_OPTION(.name = "stacks", .type = PAV_OPTION_BOOL, .fallback = "true",
               .help = "Capture and write the call stacks of findings"),
    PAV_OPTION(.name = "distinct-ms", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "Give each event and finding a millisecond of its own, for Grafana; the "
                       "field time_ns keeps the true time"),
    PAV_OPTION(.name = "health-interval", .type = PAV_OPTION_DURATION, .fallback = "10s",
               .minimum = "0s", .maximum = "365d",
               .help = "How often to write pavcore's own counters; 0s for never"),
    PAV_OPTION(.name = "batch-size", .type = PAV_OPTION_INT, .fallback = "5000", .minimum = "1",
               .help = "The points in a request"),
    PAV_OPTION(.name = "flush-interval", .type = PAV_OPTION_DURATION, .fallback = "1s",
               .minimum = "0s", .maximum = "365d",
               .help = "How long a point may wait for its batch to fill"),
    PAV_OPTION(.name = "gzip", .type = PAV_OPTION_BOOL, .fallback = "true",
               .help = "Compress requests"),
    PAV_OPTION(.name = "connections", .type = PAV_OPTION_INT, .fallback = "2", .minimum = "1",
               .maximum = "32", .help = "The most requests at once"),
    HTTP_OPTIONS,
    PAV_OPTION(.name = "buffer-size", .type = PAV_OPTION_SIZE, .fallback = "64MiB",
               .minimum = "1KiB", .help = "The line protocol to hold in memory during an outage"),
    PAV_OPTION(.name = "drain-timeout", .type = PAV_OPTION_DURATION, .fallback = "30s",
               .minimum = "0s", .maximum = "365d", .help = "How long to keep trying at exit"),
    PAV_OPTION(.name = "save-dir", .type = PAV_OPTION_TEXT, .fallback = ".",
               .help = "Where to save what is still undelivered then"),
    {0},
};

struct influx {
    struct points *points;
    GString *lines;
    uint64_t n_points;
    int64_t flush_interval;
    int64_t flush_due; /* Of the first of the lines. */
    int64_t health_interval;
    int64_t health_due;

    /* The lines go either to a server, */
    struct endpoint endpoint;
    struct outbox *outbox;
    /* or to a file. */
    struct output_file file;
    bool on_terminal;
    uint64_t *written;
};

static int32_t influx_create(struct pav_instance *self)
{
    struct influx *influx = self->state;
    const char *path = pav_option_text(self, "path");
    if ((path != NULL) == (pav_option_text(self, "url") != NULL))
        return pav_fail(self,
                        "give either the `url` of a server or the `path` of a file, as in "
                        "--set %s.url=http://HOST:8086",
                        self->name);
    uint32_t flags = pav_option_bool(self, "append") ? PAV_OUTPUT_APPEND : 0;
    if ((path ? self->host->claim_output(self, path, flags)
              : endpoint_init(&influx->endpoint, self)) != PAV_OK)
        return PAV_ERROR;
    influx->points = points_new(self);
    if (!influx->points)
        return PAV_ERROR;
    influx->lines = g_string_new(NULL);
    influx->flush_interval = pav_option_int(self, "flush-interval");
    influx->health_interval = pav_option_int(self, "health-interval");
    if (pav_option_bool(self, "stacks"))
        self->host->need_stacks(self);
    pav_log(self, PAV_LOG_PLAN, "writes to %s", path ? path : influx->endpoint.write_url);
    return PAV_OK;
}

static int32_t influx_start(struct pav_instance *self)
{
    struct influx *influx = self->state;
    const char *path = pav_option_text(self, "path");
    influx->health_due = pav_now() + influx->health_interval;
    if (path) {
        influx->written = self->host->counter(self, "written");
        int32_t status = output_file_open(&influx->file, self, path,
                                          pav_option_bool(self, "append") ||
                                              (self->run->flags & PAV_RUN_RELOAD));
        influx->on_terminal = status == PAV_OK && isatty(influx->file.fd);
        return status;
    }
    if (http_start(self) != PAV_OK)
        return PAV_ERROR;
    influx->outbox = outbox_new(&influx->endpoint);
    return PAV_OK;
}

static int32_t write_to_file(struct influx *influx)
{
    if (influx->file.failed)
        return PAV_OK;
    if (influx->on_terminal) {
        g_autofree char *harmless =
            pav_text_printable(influx->lines->str, influx->lines->len, true);
        g_string_append(influx->file.text, harmless);
    } else {
        g_string_append_len(influx->file.text, influx->lines->str, influx->lines->len);
    }
    int32_t status = output_file_flush(&influx->file);
    if (status == PAV_OK)
        pav_count(influx->written, influx->n_points);
    return status;
}

static int32_t flush(struct influx *influx)
{
    int32_t status = PAV_OK;
    if (!influx->outbox)
        status = write_to_file(influx);
    else if (influx->n_points > 0)
        outbox_add(influx->outbox, influx->lines->str, influx->lines->len, influx->n_points);
    g_string_truncate(influx->lines, 0);
    influx->n_points = 0;
    return status;
}

static int32_t commit(struct influx *influx, unsigned n_points)
{
    enum { WORTH_A_WRITE = 64 * 1024 };
    if (influx->n_points == 0)
        influx->flush_due = pav_now() + influx->flush_interval;
    influx->n_points += n_points;
    size_t length = influx->lines->len;
    bool full = influx->outbox ? outbox_is_full_batch(influx->outbox, length, influx->n_points)
                               : length >= WORTH_A_WRITE;
    return full ? flush(influx) : PAV_OK;
}

static int32_t influx_row(struct pav_instance *self, const struct pav_row *row)
{
    struct influx *influx = self->state;
    return commit(influx, points_put_row(influx->points, influx->lines, row));
}

static int32_t influx_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct influx *influx = self->state;
    return commit(influx, points_put_finding(influx->points, influx->lines, finding));
}

static int32_t add_health(struct influx *influx)
{
    if (influx->health_interval == 0)
        return PAV_OK;
    influx->health_due = pav_now() + influx->health_interval;
    return commit(influx, points_put_health(influx->points, influx->lines));
}

static int32_t influx_tick(struct pav_instance *self)
{
    struct influx *influx = self->state;
    int64_t now = pav_now();
    points_check_clock(influx->points);
    if (now >= influx->health_due && add_health(influx) != PAV_OK)
        return PAV_ERROR;
    return now >= influx->flush_due || !influx->outbox ? flush(influx) : PAV_OK;
}

static int32_t influx_reopen(struct pav_instance *self)
{
    struct influx *influx = self->state;
    if (!influx->outbox)
        return flush(influx) == PAV_OK ? output_file_reopen(&influx->file) : PAV_ERROR;
    outbox_retry_now(influx->outbox);
    return PAV_OK;
}

static int32_t influx_finish(struct pav_instance *self)
{
    struct influx *influx = self->state;
    if (add_health(influx) != PAV_OK || flush(influx) != PAV_OK)
        return PAV_ERROR;
    return influx->outbox ? outbox_drain(influx->outbox) : output_file_finish(&influx->file);
}

static void influx_destroy(struct pav_instance *self)
{
    struct influx *influx = self->state;
    if (influx->outbox) {
        outbox_free(influx->outbox);
        http_end();
    }
    if (influx->points) {
        points_free(influx->points);
        g_string_free(influx->lines, TRUE);
    }
    endpoint_clear(&influx->endpoint);
    output_file_close(&influx->file);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .name = "influx",
        .summary = "Writes findings, events and health counters to InfluxDB or VictoriaMetrics",
        .options = options,
        .state_size = sizeof(struct influx),
        .create = influx_create,
        .start = influx_start,
        .finish = influx_finish,
        .destroy = influx_destroy,
        .finding = influx_finding,
        .row = influx_row,
        .tick = influx_tick,
        .reopen = influx_reopen,
    };
    return &plugin;
}
