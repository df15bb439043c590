#include "catalog.h"

struct dotnet_catalog {
    struct pav_instance *self;
    GPtrArray *types;
    GHashTable *runtime;   /* struct dotnet_runtime_event * to its type */
    GHashTable *described; /* A name with its layout, as text, to its type */
    GHashTable *counters;  /* An event's name to its pav_event */
    GPtrArray *layouts;    /* The fields of described types, */
    GStringChunk *names;   /* and their names. */
    const struct dotnet_type *pause;
};

/* In the order of enum dotnet_slot. */
static const struct {
    struct pav_field field;
    const char *other_name; /* For an event that has a field of that name itself. */
} context_fields[] = {
    {PAV_FIELD(.name = "pid", .kind = PAV_INT, .role = PAV_ROLE_PID), "common_pid"},
    {PAV_FIELD(.name = "tid", .kind = PAV_INT, .role = PAV_ROLE_TID), "common_tid"},
    {PAV_FIELD(.name = "comm", .kind = PAV_TEXT, .role = PAV_ROLE_COMM), "common_comm"},
    {PAV_FIELD(.name = "cpu", .kind = PAV_INT, .role = PAV_ROLE_CPU), "common_cpu"},
};

/* Counters come in two layouts, one with a mean and one with an increment. They share this event,
 * so that a rule need not know which kind it watches. */
static const struct dotnet_field counter_fields[] = {
    {"Name", DOTNET_TEXT, PAV_FIELD_LABEL},
    {"value", DOTNET_F64, PAV_FIELD_DEFAULT, .help = "Mean or Increment, whichever it has"},
    {"Mean", DOTNET_F64},
    {"Increment", DOTNET_F64},
    {"StandardDeviation", DOTNET_F64},
    {"Count", DOTNET_I32},
    {"Min", DOTNET_F64},
    {"Max", DOTNET_F64},
    {"IntervalSec", DOTNET_F32},
    {"DisplayName", DOTNET_TEXT},
    {"DisplayUnits", DOTNET_TEXT},
    {"DisplayRateTimeScale", DOTNET_TEXT},
    {"CounterType", DOTNET_TEXT},
    {"Series", DOTNET_TEXT},
    {"Metadata", DOTNET_TEXT},
};
static const struct dotnet_layout counter_layout = {counter_fields, G_N_ELEMENTS(counter_fields)};

static void type_free(void *data)
{
    struct dotnet_type *type = data;
    g_free(type->slots);
    g_free(type);
}

struct dotnet_catalog *dotnet_catalog_new(struct pav_instance *self)
{
    struct dotnet_catalog *catalog = g_new0(struct dotnet_catalog, 1);
    catalog->self = self;
    catalog->types = g_ptr_array_new_with_free_func(type_free);
    catalog->runtime = g_hash_table_new(NULL, NULL);
    catalog->described = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    catalog->counters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    catalog->layouts = g_ptr_array_new_with_free_func(g_free);
    catalog->names = g_string_chunk_new(1024);
    return catalog;
}

void dotnet_catalog_free(struct dotnet_catalog *catalog)
{
    if (!catalog)
        return;
    g_ptr_array_unref(catalog->types);
    g_hash_table_unref(catalog->runtime);
    g_hash_table_unref(catalog->described);
    g_hash_table_unref(catalog->counters);
    g_ptr_array_unref(catalog->layouts);
    g_string_chunk_free(catalog->names);
    g_free(catalog);
}

/* ---- Declaring ------------------------------------------------------------------------------- */

static int layout_index(const struct dotnet_layout *layout, const char *name)
{
    for (uint32_t i = 0; i < layout->n_fields; i += 1 + layout->fields[i].span)
        if (g_str_equal(layout->fields[i].name, name))
            return (int)i;
    return -1;
}

static const struct pav_event *declare_event(struct dotnet_catalog *catalog,
                                             struct pav_declaration declaration,
                                             const struct dotnet_layout *layout)
{
    g_autoptr(GArray) fields = g_array_new(true, true, sizeof(struct pav_field));
    for (uint32_t i = 0; i < layout->n_fields; i += 1 + layout->fields[i].span) {
        const struct dotnet_field *own = &layout->fields[i];
        struct pav_field field =
            PAV_FIELD(.name = own->name, .kind = dotnet_code_kind(own->code), .flags = own->flags,
                      .unit = own->unit, .help = own->help);
        g_array_append_val(fields, field);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(context_fields); i++) {
        struct pav_field field = context_fields[i].field;
        if (layout_index(layout, field.name) >= 0)
            field.name = context_fields[i].other_name;
        g_array_append_val(fields, field);
    }
    declaration.size = sizeof declaration;
    declaration.fields = (struct pav_field *)fields->data;
    return catalog->self->host->declare(catalog->self, &declaration);
}

static uint16_t slot_of(const struct dotnet_layout *layout, const char *field)
{
    int index = layout_index(layout, field);
    if (index < 0 && g_str_equal(field, "value"))
        index = MAX(layout_index(layout, "Mean"), layout_index(layout, "Increment"));
    return index >= 0 ? (uint16_t)index : layout->n_fields + DOTNET_SLOT_ABSENT;
}

static struct dotnet_type *add_type(struct dotnet_catalog *catalog, const struct pav_event *event,
                                    struct dotnet_layout layout)
{
    if (!event)
        return NULL;
    struct dotnet_type *type = g_new0(struct dotnet_type, 1);
    type->event = event;
    type->layout = layout;
    type->slots = g_new(uint16_t, event->n_fields);
    uint32_t n_own = event->n_fields - G_N_ELEMENTS(context_fields);
    for (uint32_t i = 0; i < event->n_fields; i++)
        type->slots[i] =
            i < n_own ? slot_of(&layout, event->fields[i]->name) : layout.n_fields + (i - n_own);
    g_ptr_array_add(catalog->types, type);
    return type;
}

static char *qualified_name(const struct dotnet_runtime_event *event)
{
    return g_strconcat(dotnet_provider_names[event->provider], "/", event->name, NULL);
}

static char *numbered_name(const struct dotnet_runtime_event *event)
{
    return g_strdup_printf("%s/Event%u", dotnet_provider_names[event->provider], event->id);
}

static const struct dotnet_type *runtime_type(struct dotnet_catalog *catalog,
                                              const struct dotnet_runtime_event *event)
{
    struct dotnet_type *type = g_hash_table_lookup(catalog->runtime, event);
    if (type)
        return type;
    g_autofree char *alias = qualified_name(event);
    g_autofree char *number = event == dotnet_pause_event ? NULL : numbered_name(event);
    struct pav_declaration declaration = {
        .name = event->name, .aliases = (const char *[]){alias, number, NULL}, .help = event->help};
    type = add_type(catalog, declare_event(catalog, declaration, &event->layout), event->layout);
    if (!type)
        return NULL;
    type->use = event->use;
    g_hash_table_insert(catalog->runtime, (void *)event, type);
    if (event == dotnet_pause_event)
        catalog->pause = type;
    return type;
}

const struct dotnet_type *dotnet_catalog_runtime_type(struct dotnet_catalog *catalog,
                                                      enum dotnet_provider provider, uint32_t id,
                                                      uint32_t version)
{
    const struct dotnet_runtime_event *event = dotnet_runtime_event_find(provider, id, version);
    if (!event) {
        g_autofree char *name = g_strdup_printf("Event%u", id);
        return dotnet_catalog_described_type(catalog, dotnet_provider_names[provider], name,
                                             &(struct dotnet_layout){0});
    }
    if (event->use == DOTNET_USE_SUSPEND)
        runtime_type(catalog, dotnet_pause_event);
    return runtime_type(catalog, event);
}

static char *signature_of(const char *name, const struct dotnet_layout *layout)
{
    GString *signature = g_string_new(name);
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        const struct dotnet_field *field = &layout->fields[i];
        g_string_append_printf(signature, "\n%u %u %u %s", field->code, field->span, field->count,
                               field->name);
    }
    return g_string_free(signature, false);
}

static struct dotnet_layout keep_layout(struct dotnet_catalog *catalog,
                                        const struct dotnet_layout *layout)
{
    struct dotnet_field *fields = g_memdup2(layout->fields, layout->n_fields * sizeof *fields);
    for (uint32_t i = 0; i < layout->n_fields; i++)
        fields[i].name = g_string_chunk_insert_const(catalog->names, fields[i].name);
    g_ptr_array_add(catalog->layouts, fields);
    return (struct dotnet_layout){fields, layout->n_fields};
}

static const struct pav_event *counter_event(struct dotnet_catalog *catalog, const char *name)
{
    const struct pav_event *event = g_hash_table_lookup(catalog->counters, name);
    if (!event) {
        struct pav_declaration declaration = {.name = name, .help = "one reading of one counter"};
        event = declare_event(catalog, declaration, &counter_layout);
        g_hash_table_insert(catalog->counters, g_strdup(name), (void *)event);
    }
    return event;
}

const struct dotnet_type *dotnet_catalog_described_type(struct dotnet_catalog *catalog,
                                                        const char *provider, const char *name,
                                                        const struct dotnet_layout *layout)
{
    g_autofree char *full_name = g_strconcat(provider, "/", name, NULL);
    g_autofree char *signature = signature_of(full_name, layout);
    struct dotnet_type *type = g_hash_table_lookup(catalog->described, signature);
    if (type)
        return type;
    const struct pav_event *event =
        g_str_equal(name, DOTNET_COUNTERS)
            ? counter_event(catalog, full_name)
            : declare_event(catalog, (struct pav_declaration){.name = full_name}, layout);
    if (!event)
        return NULL;
    type = add_type(catalog, event, keep_layout(catalog, layout));
    g_hash_table_insert(catalog->described, g_steal_pointer(&signature), type);
    return type;
}

/* ---- Demand ---------------------------------------------------------------------------------- */

const struct dotnet_type *dotnet_catalog_wanted(const struct dotnet_catalog *catalog,
                                                const struct dotnet_runtime_event *event)
{
    const struct dotnet_type *type = g_hash_table_lookup(catalog->runtime, event);
    return type && type->event->rows ? type : NULL;
}

bool dotnet_catalog_needs(const struct dotnet_catalog *catalog, const struct dotnet_type *type)
{
    if (!type)
        return false;
    return type->event->rows ||
           (type->use >= DOTNET_USE_SUSPEND && catalog->pause && catalog->pause->event->rows);
}

bool dotnet_catalog_needs_stacks(const struct dotnet_catalog *catalog)
{
    for (guint i = 0; i < catalog->types->len; i++) {
        const struct dotnet_type *type = catalog->types->pdata[i];
        if (type->event->stacks)
            return true;
    }
    return false;
}

/* ---- Finding --------------------------------------------------------------------------------- */

static bool same_prefix(const char *a, const char *b)
{
    return g_ascii_strncasecmp(a, b, strcspn(a, "/") + 1) == 0;
}

/* Tells an EventSource's event from the likes of `cpu/event=0x3c/` and `func:/bin/ls:main`. */
static bool has_provider_form(const char *name)
{
    size_t provider = strcspn(name, "/:");
    return provider > 0 && name[provider] == '/' && !strchr(name, '=') &&
           !g_str_has_suffix(name, "/");
}

static int32_t judge_unknown_name(struct dotnet_catalog *catalog, const char *name)
{
    enum { LETTERS_PER_TYPO = 6 };
    const char *slash = strchr(name, '/');
    bool qualified = same_prefix(name, "Microsoft-Windows-DotNETRuntime/");
    g_autofree char *bare = g_strdup(qualified ? slash + 1 : name);
    char *field = strchr(bare + strcspn(bare, "/"), '.');
    if (field)
        *field = '\0';

    struct pav_guess guess = {.word = bare};
    bool runtime_prefix = false;
    for (const struct dotnet_runtime_event *event = dotnet_runtime_events; event->name; event++) {
        pav_guess_offer(&guess, event->name);
        runtime_prefix |= same_prefix(bare, event->name);
    }
    if (guess.best && g_str_equal(guess.best, bare))
        return PAV_NO; /* EVENT.FIELD: the core asks for EVENT next. */
    if (guess.best && (runtime_prefix || guess.distance * LETTERS_PER_TYPO <= strlen(bare)))
        return pav_decline(catalog->self, "pavcore knows no .NET event %s; did you mean %s?", bare,
                           guess.best);
    if (runtime_prefix)
        return pav_decline(catalog->self,
                           "pavcore knows no .NET event %s; see --list-events '%.*s/*'", bare,
                           (int)strcspn(bare, "/"), bare);
    return has_provider_form(name) ? PAV_LATER : PAV_NO;
}

static bool is_meant(const struct pav_run *run, const char *name,
                     const struct dotnet_runtime_event *event)
{
    g_autofree char *alias = qualified_name(event);
    g_autofree char *number = numbered_name(event);
    if (g_str_equal(name, event->name) || g_str_equal(name, alias) || g_str_equal(name, number))
        return true;
    bool would_enable = (run->flags & PAV_RUN_LIVE) && !(run->flags & PAV_RUN_LISTING);
    if (would_enable &&
        (event->keyword & DOTNET_COSTLY_KEYWORDS || event->occasion > DOTNET_FROM_THE_START))
        return false;
    return pav_name_matches(name, event->name) || pav_name_matches(name, alias);
}

/* Of a rule that may never fire. */
static void warn_of_occasion(struct pav_instance *self, const struct dotnet_runtime_event *event)
{
    static const char *const warnings[] = {
        [DOTNET_FROM_THE_START] = "comes only from a program that pavcore starts, with -- COMMAND",
        [DOTNET_IN_HEAP_DUMPS] = "comes only while a tool such as dotnet-gcdump dumps the heap",
        [DOTNET_NO_LONGER] = "is not written by today's .NET on Linux; only recordings may have it",
    };
    const struct pav_run *run = self->run;
    if (event->occasion && (run->flags & PAV_RUN_LIVE) && !(run->flags & PAV_RUN_LISTING) &&
        (event->occasion != DOTNET_FROM_THE_START || run->target != PAV_TARGET_COMMAND))
        pav_log(self, PAV_LOG_WARNING, "%s %s", event->name, warnings[event->occasion]);
}

int32_t dotnet_catalog_find(struct dotnet_catalog *catalog, const char *name)
{
    if (g_str_equal(name, DOTNET_PERF_AVORE_PAUSE))
        return pav_decline(catalog->self, "the .NET runtime has no such event; for the length of "
                                          "a collection, write GC/Pause.duration > 300ms");
    bool found = false;
    for (const struct dotnet_runtime_event *event = dotnet_runtime_events; event->name; event++) {
        if (!is_meant(catalog->self->run, name, event))
            continue;
        if (!found && !strpbrk(name, "*?["))
            warn_of_occasion(catalog->self, event);
        if (!runtime_type(catalog, event))
            return PAV_ERROR;
        found = true;
    }
    return found ? PAV_OK : judge_unknown_name(catalog, name);
}
