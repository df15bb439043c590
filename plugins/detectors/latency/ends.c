/* The spellings of a latency. */
#include "ends.h"

#define SYSCALLS "syscalls:"
#define SYSCALL_ENTRY SYSCALLS "sys_enter_"
#define SYSCALL_EXIT SYSCALLS "sys_exit_"
#define PROBE_RETURN "__return"

#define USAGE                                                                                      \
    "write latency(syscalls:NAME), latency(func:NAME), or latency(BEGIN, END) with any two "       \
    "events and perhaps key=FIELD"

/* NULL unless `text` starts with `prefix`. */
static const char *after(const char *text, const char *prefix)
{
    return g_str_has_prefix(text, prefix) ? text + strlen(prefix) : NULL;
}

static bool read_call(struct ends *ends, const char *name)
{
    /* The quotes of a C++ name go round the whole of each event's. */
    const char *quote = *name == '"' ? "\"" : "";
    const char *bare = name + strlen(quote), *rest;
    if ((rest = after(bare, SYSCALL_ENTRY)) || (rest = after(bare, SYSCALL_EXIT)) ||
        (rest = after(bare, SYSCALLS))) {
        ends->pairing = PAIR_SYSCALLS;
        ends->events[BEGIN] = g_strconcat(quote, SYSCALL_ENTRY, rest, NULL);
        ends->events[END] = g_strconcat(quote, SYSCALL_EXIT, rest, NULL);
        return true;
    }
    if ((rest = after(bare, "func:")))
        ends->events[END] = g_strconcat(quote, "return:", rest, NULL);
    else if (g_pattern_match_simple("probe*:*", name))
        ends->events[END] = g_strconcat(name, PROBE_RETURN, NULL);
    ends->pairing = PAIR_FUNCTIONS;
    ends->events[BEGIN] = g_strdup(name);
    return ends->events[END] != NULL;
}

/* Each key is FIELD, or BEGIN_FIELD:END_FIELD where the two events call it differently. */
static void read_keys(struct ends *ends, const GPtrArray *keys)
{
    for (size_t side = 0; side < N_SIDES; side++)
        ends->keys[side] = g_new0(char *, keys->len + 1);
    for (guint i = 0; i < keys->len; i++) {
        const char *key = keys->pdata[i];
        const char *colon = strchr(key, ':');
        ends->keys[BEGIN][i] = g_strndup(key, strcspn(key, ":"));
        ends->keys[END][i] = g_strdup(colon ? colon + 1 : key);
    }
}

static int32_t read_events(struct pav_instance *self, GPtrArray *events, GPtrArray *keys)
{
    if (self->function) {
        if (pav_option_text(self, "begin") || pav_option_text(self, "end"))
            return pav_fail(self, "a rule gives the events without begin= and end=; " USAGE);
        if (self->host->option(self, "above", 0))
            return pav_fail(self, "`above` is for an entry with actions of its own; in a rule, "
                                  "write latency(...) > LIMIT");
        for (const char *const *argument = self->arguments; *argument; argument++)
            g_ptr_array_add(events->len < N_SIDES ? events : keys, g_strdup(*argument));
        return PAV_OK;
    }
    const char *begin = pav_option_text(self, "begin"), *end = pav_option_text(self, "end");
    if (!begin == !self->subject)
        return pav_fail(self, "it needs either `event`, such as syscalls:read or func:NAME, or "
                              "`begin` and `end`");
    g_ptr_array_add(events, g_strdup(begin ? begin : self->subject));
    if (end)
        g_ptr_array_add(events, g_strdup(end));
    return PAV_OK;
}

int32_t ends_read(struct ends *ends, struct pav_instance *self)
{
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    ends->nested = pav_option_bool(self, "nested");
    if (read_events(self, events, keys) != PAV_OK)
        return PAV_ERROR;
    const char *key;
    for (uint32_t i = 0; (key = pav_option_item(self, "key", i)); i++)
        g_ptr_array_add(keys, g_strdup(key));
    if (keys->len > MAX_KEY_PARTS)
        return pav_fail(self, "a key has at most %d fields", MAX_KEY_PARTS);
    read_keys(ends, keys);

    if (events->len == N_SIDES) {
        ends->pairing = PAIR_EVENTS;
        for (size_t side = 0; side < N_SIDES; side++)
            ends->events[side] = g_strdup(events->pdata[side]);
        return PAV_OK;
    }
    if (events->len == 0)
        return pav_fail(self, "there is nothing to time; " USAGE);
    if (!read_call(ends, events->pdata[0]))
        return pav_fail(self, "nothing says where %s ends; " USAGE, (char *)events->pdata[0]);
    if (keys->len > 0)
        return pav_fail(self, "calls are paired by thread, and take no key; " USAGE);
    return PAV_OK;
}

void ends_clear(struct ends *ends)
{
    for (size_t side = 0; side < N_SIDES; side++) {
        g_free(ends->events[side]);
        g_strfreev(ends->keys[side]);
    }
}

char *ends_call_name(const struct ends *ends, const char *event)
{
    static const char *const prefixes[] = {SYSCALL_ENTRY, SYSCALL_EXIT, "func:", "return:"};
    if (ends->pairing == PAIR_EVENTS)
        return g_strdup("");
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (after(event, prefixes[i]))
            return g_strdup(after(event, prefixes[i]));
    size_t suffix = g_str_has_suffix(event, PROBE_RETURN) ? strlen(PROBE_RETURN) : 0;
    return g_strndup(event, strlen(event) - suffix);
}

bool ends_never_returns(const struct ends *ends, const char *call)
{
    static const char *const names[] = {"exit", "exit_group", "rt_sigreturn", NULL};
    return ends->pairing == PAIR_SYSCALLS && g_strv_contains(names, call);
}
