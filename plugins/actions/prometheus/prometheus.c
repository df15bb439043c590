/* The prometheus action: serves findings, aggregates and pavcore's own counters to a scraper. */
#include "health.h"
#include "listener.h"
#include "series.h"
#include "server.h"

static const struct pav_option options[] = {
    PAV_OPTION(.name = "listen", .type = PAV_OPTION_TEXT, .fallback = "127.0.0.1:9753",
               .help = "ADDRESS:PORT, or a port on loopback; 0.0.0.0:9753 lets other machines in"),
    PAV_OPTION(.name = "max-series", .type = PAV_OPTION_INT, .fallback = "1000", .minimum = "1",
               .maximum = "1000000", .help = "How many keys of one rule are served"),
    {0},
};

struct prometheus {
    struct listener listener;
    struct store *store;
    struct server *server;
    int64_t next_expiry;
};

static void write_page(void *context, GString *out)
{
    struct pav_instance *self = context;
    const struct prometheus *prometheus = self->state;
    health_put(self, out);
    store_put(prometheus->store, out);
}

static int32_t prometheus_create(struct pav_instance *self)
{
    struct prometheus *prometheus = self->state;
    prometheus->store = store_new(self);
    return listener_plan(&prometheus->listener, self);
}

static int32_t prometheus_start(struct pav_instance *self)
{
    struct prometheus *prometheus = self->state;
    if (listener_open(&prometheus->listener, self) != PAV_OK)
        return PAV_ERROR;
    pav_log(self, PAV_LOG_NOTE, "serving http://%s/metrics", prometheus->listener.name);
    return PAV_OK;
}

static int32_t prometheus_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct prometheus *prometheus = self->state;
    if (finding->state)
        store_set_state(prometheus->store, finding);
    return PAV_OK;
}

static int32_t prometheus_measure(struct pav_instance *self, const struct pav_finding *finding)
{
    struct prometheus *prometheus = self->state;
    store_measure(prometheus->store, finding);
    return PAV_OK;
}

/* The server reads the other instances' counters, so it runs only while they all do. */
static int32_t prometheus_tick(struct pav_instance *self)
{
    struct prometheus *prometheus = self->state;
    if (!prometheus->server)
        prometheus->server = server_start(prometheus->listener.fd, write_page, self);
    if (pav_now() >= prometheus->next_expiry) {
        store_expire(prometheus->store);
        prometheus->next_expiry = pav_now() + PAV_SECOND;
    }
    return prometheus->server ? PAV_OK : pav_fail(self, "cannot start the web server");
}

static int32_t prometheus_finish(struct pav_instance *self)
{
    struct prometheus *prometheus = self->state;
    g_clear_pointer(&prometheus->server, server_stop);
    return PAV_OK;
}

static void prometheus_destroy(struct pav_instance *self)
{
    struct prometheus *prometheus = self->state;
    listener_clear(&prometheus->listener);
    store_free(prometheus->store);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .flags = PAV_PLUGIN_ALL_FINDINGS,
        .name = "prometheus",
        .summary = "Serves findings, aggregates, histograms and losses for Prometheus to scrape",
        .options = options,
        .state_size = sizeof(struct prometheus),
        .create = prometheus_create,
        .start = prometheus_start,
        .finish = prometheus_finish,
        .destroy = prometheus_destroy,
        .finding = prometheus_finding,
        .resolved = prometheus_finding,
        .measurement = prometheus_measure,
        .tick = prometheus_tick,
    };
    return &plugin;
}
