#include "demand.h"

#include <inttypes.h>

static void clear_provider(void *data)
{
    struct ipc_provider *provider = data;
    g_free(provider->name);
    g_free(provider->arguments);
}

void demand_init(struct demand *demand)
{
    *demand = (struct demand){g_array_new(false, false, sizeof(struct ipc_provider))};
    g_array_set_clear_func(demand->providers, clear_provider);
}

void demand_clear(struct demand *demand)
{
    g_clear_pointer(&demand->providers, g_array_unref);
}

static struct ipc_provider *provider_named(struct demand *demand, const char *name)
{
    guint i = 0;
    while (i < demand->providers->len &&
           !g_str_equal(g_array_index(demand->providers, struct ipc_provider, i).name, name))
        i++;
    if (i == demand->providers->len)
        g_array_append_val(demand->providers, (struct ipc_provider){g_strdup(name)});
    return &g_array_index(demand->providers, struct ipc_provider, i);
}

static struct ipc_provider *enable(struct demand *demand, const char *name, uint64_t keywords,
                                   enum dotnet_level level)
{
    struct ipc_provider *provider = provider_named(demand, name);
    provider->keywords |= keywords;
    provider->level = MAX(provider->level, level);
    return provider;
}

int32_t demand_add_event(struct demand *demand, struct pav_instance *self, const char *name)
{
    const char *slash = strchr(name, '/');
    g_autofree char *source = g_strndup(name, (size_t)(slash - name));
    g_autofree char *event = g_strndup(slash + 1, strcspn(slash + 1, "."));
    if (strpbrk(source, "*?["))
        return pav_decline(self, "a running process needs the EventSource's full name, not %s",
                           source);
    if (g_str_has_prefix(source, dotnet_provider_names[DOTNET_RUNTIME]))
        return PAV_LATER; /* Only the `providers` option can say which keywords that takes. */

    /* An event's own keywords and level are not known until it has been enabled. */
    if (!g_str_equal(event, DOTNET_COUNTERS)) {
        enable(demand, source, UINT64_MAX, DOTNET_VERBOSE);
        demand->maybe_stacks = true;
    }
    if (pav_name_matches(event, DOTNET_COUNTERS)) {
        struct ipc_provider *provider = enable(demand, source, 0, DOTNET_INFORMATIONAL);
        g_free(provider->arguments);
        provider->arguments = g_strdup_printf(
            "EventCounterIntervalSec=%g", (double)pav_option_int(self, "interval") / PAV_SECOND);
    }
    return PAV_LATER;
}

/* NAME[:KEYWORDS[:LEVEL[:ARGUMENTS]]], as dotnet-trace takes it. */
static bool override_provider(struct demand *demand, const char *text)
{
    enum { NAME, KEYWORDS, LEVEL, ARGUMENTS, N_PARTS };
    g_auto(GStrv) parts = g_strsplit(text, ":", N_PARTS);
    guint count = g_strv_length(parts);
    guint64 keywords = UINT64_MAX;
    guint64 level = DOTNET_VERBOSE;
    if (count == 0 || !*parts[NAME])
        return false;
    if (count > KEYWORDS && *parts[KEYWORDS]) {
        const char *digits = parts[KEYWORDS];
        digits += g_ascii_strncasecmp(digits, "0x", 2) == 0 ? 2 : 0;
        if (!g_ascii_string_to_unsigned(digits, 16, 0, UINT64_MAX, &keywords, NULL))
            return false;
    }
    if (count > LEVEL && *parts[LEVEL] &&
        !g_ascii_string_to_unsigned(parts[LEVEL], 10, 0, DOTNET_VERBOSE, &level, NULL))
        return false;

    struct ipc_provider *provider = provider_named(demand, parts[NAME]);
    provider->keywords = keywords;
    provider->level = (uint32_t)level;
    if (count > ARGUMENTS) {
        g_free(provider->arguments);
        provider->arguments = g_strdup(parts[ARGUMENTS]);
    }
    return true;
}

static void add_runtime_events(struct demand *demand, const struct dotnet_catalog *catalog)
{
    const char *runtime = dotnet_provider_names[DOTNET_RUNTIME];
    for (const struct dotnet_runtime_event *event = dotnet_runtime_events; event->name; event++) {
        if (!dotnet_catalog_wanted(catalog, event))
            continue;
        if (event->provider == DOTNET_RUNDOWN)
            demand->request.rundown = true;
        else
            enable(demand, runtime, event->keyword, event->level);
    }
    demand->stacks = dotnet_catalog_needs_stacks(catalog);
    demand->maybe_stacks |= demand->stacks;
    demand->request.rundown |= demand->maybe_stacks;
    if (demand->stacks)
        enable(demand, runtime, DOTNET_KEYWORD_JIT | DOTNET_KEYWORD_LOADER, DOTNET_INFORMATIONAL);
}

int32_t demand_complete(struct demand *demand, struct pav_instance *self,
                        const struct dotnet_catalog *catalog)
{
    add_runtime_events(demand, catalog);
    const char *text;
    for (uint32_t i = 0; (text = pav_option_item(self, "providers", i)); i++)
        if (!override_provider(demand, text))
            return pav_fail_option(self, "providers",
                                   "\"%s\" is not NAME:KEYWORDS:LEVEL:ARGUMENTS, with keywords in "
                                   "hexadecimal and a level from 0 to 5",
                                   text);
    if (demand->providers->len == 0) /* A session needs at least one. */
        enable(demand, IPC_QUIET_PROVIDER, 0, DOTNET_INFORMATIONAL);

    demand->request.providers = (struct ipc_provider *)demand->providers->data;
    demand->request.n_providers = demand->providers->len;
    demand->request.buffer_mb = (uint32_t)(pav_option_int(self, "buffer-size") >> 20);
    for (uint32_t i = 0; i < demand->request.n_providers; i++) {
        const struct ipc_provider *provider = &demand->request.providers[i];
        pav_log(self, PAV_LOG_PLAN, "enables %s, keywords 0x%" PRIx64 ", level %u%s%s",
                provider->name, provider->keywords, provider->level,
                provider->arguments ? ", " : "", provider->arguments ? provider->arguments : "");
    }
    return PAV_OK;
}
