#include "common/probes/usdt.h"

#include <inttypes.h>

#include "common/probes/function.h"

#define MAX_SUGGESTED_PROVIDERS 6

struct found {
    struct part *part;
    const struct usdt_site *site;
    GArray *operands;
};

static void found_clear(gpointer found)
{
    g_array_unref(((struct found *)found)->operands);
}

static char *label_of(const struct usdt_site *site)
{
    return g_strconcat(site->provider, ":", site->name, NULL);
}

/* ---- From a name to its sites ---------------------------------------------------------------- */

struct search {
    const char *provider;
    const char *name;
    GArray *found;
};

/* DTrace, and so the manuals of PostgreSQL and the JVM, write query-start for query__start. */
static bool is_called(const char *pattern, const char *name)
{
    g_autoptr(GString) dashed = g_string_new(name);
    g_string_replace(dashed, "__", "-", 0);
    return pav_name_matches(pattern, name) || pav_name_matches(pattern, dashed->str);
}

static void search_part(struct search *search, struct part *part)
{
    const GArray *sites = part_usdt_sites(part);
    for (guint i = 0; i < sites->len; i++) {
        const struct usdt_site *site = &g_array_index(sites, struct usdt_site, i);
        if (!pav_name_matches(search->provider, site->provider) ||
            !is_called(search->name, site->name))
            continue;
        struct found found = {part, site, usdt_read_operands(site->arguments, arch_native())};
        g_array_append_val(search->found, found);
    }
}

static void explain_absence(const struct search *search, const GPtrArray *parts, GError **error)
{
    struct pav_guess guess = {.word = search->name};
    g_autoptr(GPtrArray) providers = g_ptr_array_new();
    for (guint i = 0; i < parts->len; i++) {
        const GArray *sites = part_usdt_sites(parts->pdata[i]);
        for (guint j = 0; j < sites->len; j++) {
            const struct usdt_site *site = &g_array_index(sites, struct usdt_site, j);
            if (pav_name_matches(search->provider, site->provider))
                pav_guess_offer(&guess, site->name);
            if (providers->len < MAX_SUGGESTED_PROVIDERS &&
                !g_ptr_array_find_with_equal_func(providers, site->provider, g_str_equal, NULL))
                g_ptr_array_add(providers, (gpointer)site->provider);
        }
    }
    g_autoptr(GString) text = g_string_new(((struct part *)parts->pdata[0])->name);
    g_string_append(text, parts->len > 1 ? " and its libraries have" : " has");
    if (providers->len == 0)
        g_string_append(text, " no static probes");
    else
        g_string_append_printf(text, " no static probe `%s:%s`", search->provider, search->name);
    for (guint i = 0; i < providers->len && !guess.best; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : ", but some of ",
                               (const char *)providers->pdata[i]);
    if (guess.best)
        g_string_append_printf(text, "; did you mean `%s`?", guess.best);
    else
        g_string_append(text,
                        ". For a library that is loaded later, write "
                        "usdt:PATH:PROVIDER:NAME; --list-events 'usdt:*' shows what there is");
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, text->str);
}

/* Cuts off and returns what follows the last colon; NULL if there is none. */
static char *cut_last_word(char *text)
{
    char *colon = strrchr(text, ':');
    if (colon)
        *colon++ = '\0';
    return colon;
}

/* `spec` is [MODULE:][PROVIDER:]NAME. Of two words, the first is a module only if it is a path. */
static GArray *find_sites(struct program *program, const char *spec, GError **error)
{
    g_autofree char *first = g_strdup(spec);
    const char *name = cut_last_word(first);
    const char *provider = cut_last_word(first);
    const char *module = provider || (name && strchr(first, '/')) ? first : NULL;
    g_autoptr(GPtrArray) parts = program_parts(program, module, "usdt:PATH:PROVIDER:NAME", error);
    if (!parts)
        return NULL;

    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct found));
    g_array_set_clear_func(found, found_clear);
    struct search search = {provider          ? provider
                            : name && !module ? first
                                              : "*",
                            name ? name : first, found};
    for (guint i = 0; i < parts->len; i++)
        search_part(&search, parts->pdata[i]);
    if (found->len > 0)
        return g_steal_pointer(&found);
    explain_absence(&search, parts, error);
    return NULL;
}

/* ---- Arguments ------------------------------------------------------------------------------- */

static const struct operand *operand_at(const struct found *found, guint position)
{
    return position < found->operands->len
               ? &g_array_index(found->operands, struct operand, position)
               : NULL;
}

static uint8_t form_of(const struct operand *operand)
{
    return operand->size | (operand->is_float    ? TRACEPOINT_FORM_FLOAT
                            : operand->is_signed ? TRACEPOINT_FORM_SIGNED
                                                 : 0);
}

static bool fits_any_integer(const struct operand *operand)
{
    return operand->kind == OPERAND_CONSTANT && !operand->is_float && operand->number >= 0 &&
           operand->number <= INT8_MAX;
}

/* The form that an argument has at all sites; 0 if it differs, or if no site has the argument. */
static uint8_t common_form(const struct found *sites, guint n_sites, guint position)
{
    uint8_t common = 0, of_constant = 0;
    for (guint i = 0; i < n_sites; i++) {
        const struct operand *operand = operand_at(&sites[i], position);
        if (operand && fits_any_integer(operand))
            of_constant = form_of(operand);
        else if (operand && common && common != form_of(operand))
            return 0;
        else if (operand)
            common = form_of(operand);
    }
    if (of_constant && (common & TRACEPOINT_FORM_FLOAT))
        return 0;
    return common ? common : of_constant;
}

static void add_argument(struct probe *probe, guint position, uint8_t form)
{
    g_autofree char *name = g_strdup_printf("arg%u", position);
    struct parameter type = {.size = form ? form & TRACEPOINT_FORM_SIZE : sizeof(uint64_t),
                             .is_signed = form & TRACEPOINT_FORM_SIGNED,
                             .is_float = form & TRACEPOINT_FORM_FLOAT};
    struct tracepoint_field *field = function_add_value_field(probe, name, &type);
    if (!form)
        field->declared.kind = PAV_NONE;
}

/* NULL if the kernel cannot fetch it. */
static char *fetch_of(const struct found *found, const struct operand *operand)
{
    const struct arch *arch = arch_native();
    uint64_t variable;
    switch (operand->kind) {
    case OPERAND_CONSTANT:
        return g_strdup_printf("\\%" PRIu64, (uint64_t)operand->number);
    case OPERAND_REGISTER:
        return g_strconcat("%", arch->registers[operand->base].name, NULL);
    case OPERAND_MEMORY:
        if (!operand->symbol)
            return g_strdup_printf("%+" PRId64 "(%%%s)", operand->number,
                                   arch->registers[operand->base].name);
        if (!binary_variable(found->part->binary, operand->symbol, &variable))
            return NULL;
        /* While a probe is handled, the program counter is the probe's own address. */
        return g_strdup_printf(
            "%+" PRId64 "(%%%s)",
            (int64_t)(variable + (uint64_t)operand->number - found->site->address),
            arch->registers[arch->pc].name);
    default:
        return NULL;
    }
}

/* ---- The probe ------------------------------------------------------------------------------- */

/* Returns the label's number. */
static guint add_label(GPtrArray *labels, const struct usdt_site *site)
{
    g_autofree char *label = label_of(site);
    guint number = labels->len;
    if (!g_ptr_array_find_with_equal_func(labels, label, g_str_equal, &number))
        g_ptr_array_add(labels, g_steal_pointer(&label));
    return number;
}

static void warn_of_operand(struct probe *probe, const struct found *found, guint position)
{
    if (probe->warnings->len == 0)
        probe_warn(probe,
                   "arg%u of %s:%s is absent at %s:%#" PRIx64
                   ", where the kernel cannot fetch it (the arguments there are `%s`)",
                   position, found->site->provider, found->site->name, found->part->name,
                   found->site->address, found->site->arguments);
}

static void add_place(struct probe *probe, const struct found *found, guint n_arguments)
{
    const struct tracepoint_field *fields = probe->tracepoint->fields;
    struct place *place = function_add_place(probe, found->part, found->site->address);
    place_fetch_number(place, add_label(fields[0].labels, found->site));
    uint32_t absent = 0;
    for (guint i = 0; i < n_arguments; i++) {
        const struct operand *operand = operand_at(found, i);
        char *fetch = operand ? fetch_of(found, operand) : NULL;
        if (operand && !fetch)
            warn_of_operand(probe, found, i);
        absent |= (uint32_t)!fetch << i;
        g_ptr_array_add(place->fetches, fetch ? fetch : g_strdup("\\0"));
    }
    place_fetch_number(place, absent);
    for (guint i = 0; i < n_arguments; i++) {
        if (absent & 1U << i)
            probe->tracepoint->fields[1 + i].absent_mask = 1U << i;
        if (fields[1 + i].form_offset)
            place_fetch_number(place, operand_at(found, i) ? form_of(operand_at(found, i)) : 0);
    }
}

/* The fields are `probe` and the arguments. Private values follow: a bit for each argument that is
 * absent, then the form of each that has none in common. */
static struct probe *make_probe(const char *name, const struct found *sites, guint n_sites)
{
    struct probe *probe = probe_new(name, false);
    probe->at_entry = true;
    probe_add_label_field(probe, "probe");
    guint n_arguments = 0;
    for (guint i = 0; i < n_sites; i++)
        n_arguments = MAX(n_arguments, sites[i].operands->len);
    for (guint i = 0; i < n_arguments; i++)
        add_argument(probe, i, common_form(sites, n_sites, i));
    uint32_t absent_offset = probe_add_private(probe, "u32");
    for (guint i = 0; i < n_arguments; i++) {
        struct tracepoint_field *field = &probe->tracepoint->fields[1 + i];
        field->absent_offset = absent_offset;
        if (field->declared.kind == PAV_NONE)
            field->form_offset = probe_add_private(probe, "u8");
    }
    for (guint i = 0; i < n_sites; i++)
        add_place(probe, &sites[i], n_arguments);
    return probe;
}

static int compare_labels(const void *left, const void *right)
{
    const struct usdt_site *a = ((const struct found *)left)->site;
    const struct usdt_site *b = ((const struct found *)right)->site;
    int order = strcmp(a->provider, b->provider);
    return order ? order : strcmp(a->name, b->name);
}

/* A listed name has to match the pattern, so it is spelled in the same way. */
static char *name_for_listing(const char *pattern, const struct usdt_site *site)
{
    g_autofree char *start = g_strdup(pattern);
    cut_last_word(start);
    g_autofree char *full = g_strjoin(":", start, site->provider, site->name, NULL);
    const char *last = strrchr(start, ':');
    if (last && pav_name_matches(last + 1, site->provider)) {
        cut_last_word(start);
        return g_strjoin(":", start, site->provider, site->name, NULL);
    }
    return pav_name_matches(pattern, full) ? g_steal_pointer(&full)
                                           : g_strjoin(":", start, site->name, NULL);
}

static void list_each(const char *pattern, GArray *found, GPtrArray *probes)
{
    g_array_sort(found, compare_labels);
    const struct found *sites = (const struct found *)found->data;
    for (guint first = 0, next = 1; first < found->len; next++) {
        if (next < found->len && compare_labels(&sites[first], &sites[next]) == 0)
            continue;
        g_autofree char *name = name_for_listing(pattern, sites[first].site);
        g_ptr_array_add(probes, make_probe(name, &sites[first], next - first));
        first = next;
    }
}

GPtrArray *usdt_find(struct program *program, const char *name, bool is_listing, GError **error)
{
    g_autoptr(GArray) found = find_sites(program, name + strlen(PROBE_USDT_PREFIX), error);
    if (!found)
        return NULL;
    GPtrArray *probes = g_ptr_array_new();
    if (is_listing && strpbrk(name, "*?["))
        list_each(name, found, probes);
    else
        g_ptr_array_add(probes, make_probe(name, (const struct found *)found->data, found->len));
    return probes;
}
