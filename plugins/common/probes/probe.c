#include "common/probes/probe.h"

#include "common/tracepoints/texts.h"

static void place_clear(gpointer data)
{
    struct place *place = data;
    g_ptr_array_unref(place->fetches);
    g_clear_pointer(&place->ignored_callers, g_array_unref);
    probed_file_unref(place->file);
}

struct probe *probe_new(const char *name, bool on_return)
{
    struct probe *probe = g_new0(struct probe, 1);
    probe->tracepoint = tracepoint_new(name, 0);
    probe->on_return = on_return;
    probe->places = g_array_new(FALSE, FALSE, sizeof(struct place));
    g_array_set_clear_func(probe->places, place_clear);
    probe->types = g_ptr_array_new_with_free_func(g_free);
    probe->warnings = g_ptr_array_new_with_free_func(g_free);
    probe->record_size = PROBE_COMMON_SIZE + (on_return ? 2 : 1) * sizeof(uint64_t);
    return probe;
}

void probe_free(struct probe *probe)
{
    g_ptr_array_unref(probe->warnings);
    g_free(probe->yielded);
    g_ptr_array_unref(probe->types);
    g_array_unref(probe->places);
    tracepoint_free(probe->tracepoint);
    g_free(probe->kernel_name);
    g_free(probe);
}

void probe_warn(struct probe *probe, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(probe->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static bool is_text(const char *type)
{
    return g_str_equal(type, "string") || g_str_equal(type, "ustring");
}

uint32_t probe_type_size(const char *type)
{
    if (is_text(type))
        return sizeof(uint32_t);
    if (!*type || !strchr("usx", *type) ||
        !g_strv_contains((const char *[]){"8", "16", "32", "64", NULL}, type + 1))
        return 0;
    return (uint32_t)g_ascii_strtoull(type + 1, NULL, 10) / 8;
}

uint32_t probe_add_private(struct probe *probe, const char *type)
{
    uint32_t offset = probe->record_size;
    probe->record_size += probe_type_size(type);
    g_ptr_array_add(probe->types, g_strdup(type));
    return offset;
}

struct tracepoint_field *probe_add_field(struct probe *probe, const char *name, const char *type)
{
    if (!probe_type_size(type))
        return NULL;
    g_autofree char *declaration =
        g_strconcat(is_text(type) ? "__data_loc char[]" : type, " ", name, NULL);
    struct tracepoint_field *field = tracepoint_add_field(
        probe->tracepoint, declaration, probe->record_size, probe_type_size(type), *type == 's');
    if (!field)
        return NULL;
    if (*type == 'x')
        field->declared.flags |= PAV_FIELD_HEX;
    probe_add_private(probe, type);
    return field;
}

GPtrArray *probe_add_label_field(struct probe *probe, const char *name)
{
    struct tracepoint_field *field = probe_add_field(probe, name, "u32");
    field->declared.flags |= PAV_FIELD_LABEL;
    field->labels = g_ptr_array_new_with_free_func(g_free);
    return field->labels;
}

struct place *probe_add_place(struct probe *probe, struct probed_file *file, uint64_t offset)
{
    struct place place = {probed_file_ref(file), offset,
                          .fetches = g_ptr_array_new_with_free_func(g_free)};
    g_array_append_val(probe->places, place);
    return &g_array_index(probe->places, struct place, probe->places->len - 1);
}

/* ---- str() ----------------------------------------------------------------------------------- */

guint probe_fetch_index(const struct probe *probe, uint32_t field)
{
    const struct tracepoint *tracepoint = probe->tracepoint;
    return tracepoint->fields[field].pointee.pointer
               ? probe->types->len - (tracepoint->n_fields - field)
               : field;
}

static char *fetch_pointee(const struct tracepoint_field *pointer, const char *fetch)
{
    if (pointer->shape == TRACEPOINT_DATA_LOC)
        return g_strdup(fetch);
    return *fetch == '\\' ? g_strdup(FETCH_NO_TEXT) : g_strdup_printf("+0(%s)", fetch);
}

void probe_add_texts(struct probe *probe, struct pav_instance *self)
{
    const char *word;
    for (uint32_t i = 0; (word = self->host->mention(self, i)); i++) {
        struct tracepoint_field *text =
            tracepoint_add_text(probe->tracepoint, word, probe->record_size);
        if (!text)
            continue;
        probe_add_private(probe, "string");
        uint32_t index = text->pointee.pointer - 1;
        const struct tracepoint_field *pointer = &probe->tracepoint->fields[index];
        text->absent_offset = pointer->absent_offset;
        text->absent_mask = pointer->absent_mask;
        text->pointers_offset = pointer->pointers_offset;
        text->n_pointers = pointer->n_pointers;
        for (guint j = 0; j < probe->places->len; j++) {
            GPtrArray *fetches = probe_place(probe, j)->fetches;
            g_ptr_array_add(
                fetches, fetch_pointee(pointer, fetches->pdata[probe_fetch_index(probe, index)]));
        }
    }
}

/* ---- From text ------------------------------------------------------------------------------- */

/* NAME=FETCH:TYPE. The first place declares the fields, and the others have to repeat them. */
static bool parse_argument(struct probe *probe, struct place *place, char *argument)
{
    char *fetch = strchr(argument, '=');
    char *type = strrchr(argument, ':');
    if (!fetch || (type && type < fetch))
        return false;
    *fetch++ = '\0';
    if (type)
        *type++ = '\0';
    guint index = place->fetches->len;
    g_ptr_array_add(place->fetches, g_strdup(fetch));
    if (probe->places->len == 1)
        return probe_add_field(probe, argument, type ? type : "x64");
    return index < probe->types->len &&
           g_str_equal(probe->tracepoint->fields[index].declared.name, argument) &&
           g_str_equal(probe->types->pdata[index], type ? type : "x64");
}

static struct probed_file *file_called(const struct probe *probe, const char *path)
{
    guint n_places = probe->places->len;
    struct probed_file *last = n_places ? probe_place(probe, n_places - 1)->file : NULL;
    return last && g_str_equal(last->origin, path) ? probed_file_ref(last)
                                                   : probed_file_new(path, path);
}

static bool parse_line(struct probe *probe, const GRegex *syntax, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(syntax, line, 0, &match))
        return false;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    g_autoptr(ProbedFile) file = file_called(probe, parts[1]);
    struct place *place = probe_add_place(probe, file, g_ascii_strtoull(parts[2], NULL, 0));
    g_auto(GStrv) arguments = g_strsplit(parts[3], " ", 0);
    for (char **argument = arguments; *argument; argument++)
        if (**argument && !parse_argument(probe, place, *argument))
            return false;
    return place->fetches->len == probe->types->len;
}

struct probe *probe_parse(const char *name, const char *const *lines, const char **bad_line)
{
    g_autoptr(GRegex) syntax =
        g_regex_new("^[pr] +(.+):(0x[0-9a-fA-F]+|[0-9]+)((?: +[^\\s#]+=[^\\s#]+)*) *$",
                    G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    struct probe *probe = probe_new(name, *lines[0] == 'r');
    for (const char *const *line = lines; *line; line++) {
        if (**line != *lines[0] || !parse_line(probe, syntax, *line)) {
            *bad_line = *line;
            probe_free(probe);
            return NULL;
        }
    }
    return probe;
}
