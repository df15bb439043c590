/* Reads CSV, TSV, JSON Lines, and the reports of vmstat and sysstat. */
#include "reader.h"

#include <sys/stat.h>

static struct sample head_of(const struct pav_file *file)
{
    struct stat status;
    bool whole = file->regular && fstat(file->fd, &status) == 0 &&
                 (uint64_t)status.st_size == file->head_size;
    return (struct sample){(const char *)file->head, file->head_size, whole, whole};
}

static bool has_table_extension(const char *name)
{
    static const char *const extensions[] = {".csv", ".tsv", ".jsonl", ".ndjson"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < G_N_ELEMENTS(extensions); i++)
        if (g_ascii_strcasecmp(dot, extensions[i]) == 0)
            return true;
    return false;
}

static bool is_binary(const struct pav_file *file)
{
    enum { FIRST_BYTES = 64 };
    for (uint64_t i = 0; i < MIN(file->head_size, FIRST_BYTES) && file->head[i] != '\n'; i++)
        if (g_ascii_iscntrl(file->head[i]) && !g_ascii_isspace(file->head[i]) &&
            file->head[i] != '\033')
            return true;
    return false;
}

/* Low, since any source that knows what a table is about reads it better. */
static uint32_t table_recognise(const struct pav_file *file)
{
    enum { POSSIBLY = 5, LIKELY = 20 };
    if (file->directory)
        return 0;
    struct sample sample = head_of(file);
    struct layout layout = {0};
    bool decided = layout_detect(&layout, &sample);
    if (layout.problem)
        return POSSIBLY;
    if (is_binary(file))
        return 0;
    if (has_table_extension(file->name) || layout.format == LAYOUT_JSON || layout.has_sections)
        return LIKELY;
    return !decided || !file->regular || layout.has_numbers || layout.n_columns > 1 ? POSSIBLY : 0;
}

static bool is_only_text(const struct column *column, const struct clock *clock)
{
    return column->has_words && !column->has_numbers && column != clock->column;
}

static int32_t read_units(struct pav_instance *self, GHashTable *units)
{
    const char *item;
    for (uint32_t i = 0; (item = pav_option_item(self, "unit", i)); i++) {
        const char *colon = strrchr(item, ':');
        if (!colon || colon == item || !colon[1])
            return pav_fail_option(self, "unit",
                                   "write COLUMN:UNIT, as in request_time:s, not \"%s\"", item);
        g_hash_table_insert(units, g_strndup(item, (size_t)(colon - item)), (char *)colon + 1);
    }
    return PAV_OK;
}

/* Declares the event if the heads of the files show all of its fields, so that mistakes in rules
 * are found before the run. */
static int32_t table_create(struct pav_instance *self)
{
    struct reader *reader = self->state;
    reader_init(reader, self);
    if (read_units(self, reader->columns.units) != PAV_OK)
        return PAV_ERROR;
    bool listing = self->run->flags & PAV_RUN_LISTING;
    bool known = true;
    struct survey survey;
    struct clock first_clock = {0};
    const struct pav_file *file = NULL;
    uint32_t n_files = 0;
    for (; (file = self->host->file(self, n_files)); n_files++) {
        struct sample sample = head_of(file);
        int32_t status = survey_make(&survey, self, &reader->columns, file->name, &sample);
        if (status == PAV_ERROR)
            return status;
        if (sample.whole && reader->columns.count == 0 && !self->host->file(self, n_files + 1))
            return pav_fail(self, "%s is empty", file->name);
        known =
            known && status == PAV_OK &&
            (sample.whole || (survey.layout.format != LAYOUT_JSON && !survey.layout.has_sections));
        if (n_files == 0 && status == PAV_OK)
            first_clock = survey.clock;
    }
    if (n_files == 1 && head_of(self->host->file(self, 0)).whole)
        for (uint32_t i = 0; i < reader->columns.count; i++)
            reader->columns.all[i]->only_text = is_only_text(reader->columns.all[i], &first_clock);
    return known || listing ? reader_declare(reader, &first_clock) : PAV_OK;
}

static int32_t table_find(struct pav_instance *self, const char *name, const char *const *request)
{
    struct reader *reader = self->state;
    if (pav_name_matches(name, "row") || strcmp(name, self->name) == 0)
        return reader->columns.event ? PAV_OK : PAV_LATER;
    if (g_hash_table_contains(reader->columns.by_name, name))
        return pav_decline(self, "it is a column of the table; write row.%s", name);
    return pav_decline(self, "a table's only event is `row`, and its columns are the fields");
}

static int32_t table_run(struct pav_instance *self)
{
    const struct pav_file *file = NULL;
    int32_t status = PAV_OK;
    for (uint32_t i = 0; status == PAV_OK && (file = self->host->file(self, i)); i++)
        status = reader_read(self->state, file);
    return status == PAV_STOP ? PAV_OK : status;
}

static void table_destroy(struct pav_instance *self)
{
    reader_clear(self->state);
}

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct pav_option options[] = {
    PAV_OPTION(.name = "path", .type = PAV_OPTION_FILES, .flags = PAV_OPTION_REQUIRED,
               .help = "The files to read, in turn; - is standard input"),
    PAV_OPTION(.name = "format", .type = PAV_OPTION_TEXT, .choices = CHOICES("csv", "tsv", "jsonl"),
               .help = "Detected unless set"),
    PAV_OPTION(.name = "separator", .type = PAV_OPTION_TEXT,
               .help = "One character, tab, or space for any run of blanks; detected unless set"),
    PAV_OPTION(.name = "header", .type = PAV_OPTION_BOOL,
               .help = "Whether the first row names the columns; detected unless set"),
    PAV_OPTION(.name = "skip", .type = PAV_OPTION_INT, .fallback = "0", .minimum = "0",
               .help = "How many lines at the top to ignore"),
    PAV_OPTION(.name = "decimal", .type = PAV_OPTION_TEXT, .choices = CHOICES("point", "comma"),
               .help = "The decimal mark; detected unless set"),
    PAV_OPTION(.name = "unit", .type = PAV_OPTION_LIST,
               .help =
                   "What the numbers in a column count, as COLUMN:UNIT, such as request_time:s"),
    PAV_OPTION(.name = "clock", .type = PAV_OPTION_TEXT, .fallback = "column",
               .choices = CHOICES("column", "rows", "arrival"),
               .help = "A row's time: from the time column if there is one, its number in seconds, "
                       "or the moment it is read"),
    PAV_OPTION(.name = "time", .type = PAV_OPTION_TEXT,
               .help = "The name of the time column; detected unless set"),
    PAV_OPTION(.name = "time-unit", .type = PAV_OPTION_TEXT,
               .choices = CHOICES("ns", "us", "ms", "s", "min", "h", "d"),
               .help = "What the numbers in the time column count; d is a spreadsheet's days"),
    PAV_OPTION(.name = "date-order", .type = PAV_OPTION_TEXT,
               .choices = CHOICES("day-first", "month-first"),
               .help = "What 01/02/2024 means; detected if a day above 12 shows it"),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .name = "table",
        .summary =
            "Reads CSV, TSV, JSON Lines or the text of vmstat and sar, from a file or a pipe",
        .options = options,
        .state_size = sizeof(struct reader),
        .create = table_create,
        .destroy = table_destroy,
        .recognise = table_recognise,
        .find = table_find,
        .run = table_run,
    };
    return &plugin;
}
