#include "records.h"

#include "common/output/json.h"
#include "common/parse/cells.h"
#include "common/parse/json.h"
#include "report.h"

enum { LONGEST_NAME = 1024 };

static const char too_many_columns[] = "there are more than " G_STRINGIFY(COLUMN_LIMIT) " columns";

struct records {
    struct layout layout;
    struct columns *columns;
    struct entry entries[COLUMN_LIMIT];
    struct record record;

    struct cell_splitter *splitter;
    struct heading *heading;
    bool awaits_header;
    struct report report;

    struct json_tree *tree;
    GString *name;        /* Of the member being read, with those of the objects around it. */
    GStringChunk *arrays; /* As text. */
};

struct records *records_new(const struct layout *layout, struct columns *columns)
{
    struct records *records = g_new0(struct records, 1);
    records->layout = *layout;
    records->columns = columns;
    records->record.entries = records->entries;
    records->splitter = cell_splitter_new(layout->separator);
    records->heading = heading_new(NULL);
    records->report.order = layout->date_order;
    records->tree = json_tree_new();
    records->name = g_string_new(NULL);
    records->arrays = g_string_chunk_new(LONGEST_NAME);
    return records;
}

void records_free(struct records *records)
{
    cell_splitter_free(records->splitter);
    heading_release(records->heading);
    report_clear(&records->report);
    json_tree_free(records->tree);
    g_string_free(records->name, TRUE);
    g_string_chunk_free(records->arrays);
    g_free(records);
}

static enum record_status refuse(struct records *records, enum record_status status,
                                 const char *problem)
{
    records->record.problem = problem;
    return status;
}

static void start_record(struct records *records, const struct line *line)
{
    records->record.n_entries = 0;
    records->record.line = line->number;
    records->record.offset = line->offset;
}

/* ---- Headers --------------------------------------------------------------------------------- */

static void start_header(struct records *records)
{
    struct heading *heading = heading_renew(&records->heading);
    g_clear_pointer(&heading->columns, g_ptr_array_unref);
    heading->columns = g_ptr_array_new();
}

/* A cell with no name, or a name that is taken, is called after its place. False if it is one too
 * many. */
static bool add_to_header(struct records *records, const char *name)
{
    GPtrArray *header = records->heading->columns;
    struct column *column = *name ? columns_get(records->columns, name) : NULL;
    if (!column || g_ptr_array_find(header, column, NULL)) {
        g_autofree char *numbered =
            g_strdup_printf("%s%s%u", name, *name ? "_" : "column", header->len + 1);
        column = columns_get(records->columns, numbered);
    }
    if (!column || header->len == COLUMN_LIMIT)
        return false;
    g_ptr_array_add(header, column);
    return true;
}

/* ---- CSV ------------------------------------------------------------------------------------- */

static bool read_header(struct records *records, struct cell *cells, size_t count)
{
    bool named = records->layout.header == LAYOUT_HEADER;
    while (named && count > 0 && cells[count - 1].length == 0)
        count--;
    if (records->layout.has_sections && cells[0].text[0] == '#')
        cells[0].text[0] = ' ';
    start_header(records);
    for (size_t i = 0; i < count; i++)
        if (!add_to_header(records, named ? g_strstrip(cells[i].text) : count == 1 ? "value" : ""))
            return false;
    return true;
}

/* As it does in files that were joined. */
static bool repeats_header(const struct records *records)
{
    for (size_t i = 0; i < records->record.n_entries; i++)
        if (strcmp(records->entries[i].text, records->entries[i].column->name) != 0)
            return false;
    return true;
}

static enum record_status read_cells(struct records *records, const struct cell *cells,
                                     size_t count, bool unfinished)
{
    struct record *record = &records->record;
    const GPtrArray *header = records->heading->columns;
    for (size_t i = 0; i < count; i++) {
        if (cells[i].length == 0)
            continue;
        if (i >= header->len)
            return refuse(records, RECORD_BAD,
                          "it has more cells than the header; quote those that hold the separator");
        records->entries[record->n_entries++] = (struct entry){
            .column = header->pdata[i], .text = cells[i].text, .length = cells[i].length};
    }
    if (repeats_header(records))
        return RECORD_NONE;
    if (unfinished && count < header->len)
        return refuse(records, RECORD_CUT, "cells are missing");
    return RECORD_READ;
}

/* "#12,a" may be a row, if it has the separator. */
static bool is_comment(const struct records *records, const char *text)
{
    if (records->layout.has_sections)
        return text[text[0] == '"'] == '#';
    return text[0] == '#' && (text[1] == ' ' || !strchr(text, records->layout.separator));
}

static enum record_status take_cells(struct records *records, const struct line *line)
{
    const char *text = line->text;
    if (cell_splitter_pending(records->splitter) == 0) {
        start_record(records, line);
        records->awaits_header = !records->heading->columns ||
                                 (records->layout.has_sections && layout_section_separator(text));
        if (records->awaits_header)
            text = layout_uncomment(text, records->layout.separator);
        else if (is_comment(records, text))
            return RECORD_NONE;
    }
    if (!cell_splitter_add_line(records->splitter, text, line->length - (text - line->text))) {
        if (cell_splitter_pending(records->splitter) <= LINE_LIMIT)
            return RECORD_NONE;
        return refuse(records, RECORD_HOPELESS, "a quote is not closed within 16 MiB");
    }
    size_t count = 0;
    struct cell *cells = cell_splitter_cells(records->splitter, &count);
    if (records->awaits_header && count > 0) {
        if (!read_header(records, cells, count))
            return refuse(records, RECORD_HOPELESS, too_many_columns);
        if (records->layout.header == LAYOUT_HEADER)
            return RECORD_NONE;
    }
    return count > 0 ? read_cells(records, cells, count, line->unfinished) : RECORD_NONE;
}

/* ---- Reports --------------------------------------------------------------------------------- */

static void add_entry(struct records *records, struct column *column, const char *text)
{
    records->entries[records->record.n_entries++] = (struct entry){column, text, strlen(text)};
}

static enum record_status take_report(struct records *records, struct line *line)
{
    struct report *report = &records->report;
    start_record(records, line);
    enum report_line kind = report_take(report, &records->heading, line->text);
    if (kind == REPORT_HEADER)
        start_header(records);
    for (guint i = 0; kind == REPORT_HEADER && i < report->cells->len; i++)
        if (!add_to_header(records, report->cells->pdata[i]))
            return refuse(records, RECORD_HOPELESS, too_many_columns);
    if (kind != REPORT_ROW)
        return RECORD_NONE;

    const GPtrArray *header = records->heading->columns;
    if (report->cells->len != header->len)
        return refuse(records, line->unfinished ? RECORD_CUT : RECORD_BAD,
                      "its cells do not match the header");
    struct column *time = *report->time ? columns_get(records->columns, "time") : NULL;
    if (time && header->len < COLUMN_LIMIT)
        add_entry(records, time, report->time);
    for (guint i = 0; i < header->len; i++)
        add_entry(records, header->pdata[i], report->cells->pdata[i]);
    return RECORD_READ;
}

/* ---- JSON ------------------------------------------------------------------------------------ */

static void put_item(GString *out, const struct json_item *item)
{
    if (item->type == JSON_ITEM_SCALAR) {
        json_put_value(out, &item->value);
        return;
    }
    g_string_append_c(out, item->type == JSON_ITEM_ARRAY ? '[' : '{');
    for (const struct json_item *child = json_item_first(item); child; child = child->next) {
        if (child->key)
            json_put_key(out, child->key);
        else
            json_put_next(out);
        put_item(out, child);
    }
    g_string_append_c(out, item->type == JSON_ITEM_ARRAY ? ']' : '}');
}

static void fill_entry(struct records *records, struct entry *entry, const struct json_item *item)
{
    entry->value = pav_none();
    if (item->type == JSON_ITEM_ARRAY) {
        g_autoptr(GString) text = g_string_new(NULL);
        put_item(text, item);
        entry->text = g_string_chunk_insert(records->arrays, text->str);
        entry->length = text->len;
    } else if (item->value.kind == PAV_TEXT) {
        entry->text = item->value.as.text;
        entry->length = item->value.length;
    } else {
        *entry = (struct entry){entry->column, item->raw, item->raw_length, item->value};
    }
}

static bool add_member(struct records *records, const char *name, const struct json_item *item)
{
    if (records->record.n_entries == COLUMN_LIMIT)
        return false;
    /* Most lines have the keys of the line before, in the same order. */
    struct entry *entry = &records->entries[records->record.n_entries];
    if (!entry->column || strcmp(entry->column->name, name) != 0)
        entry->column = columns_get(records->columns, name);
    if (!entry->column)
        return false;
    fill_entry(records, entry, item);
    records->record.n_entries += item->type == JSON_ITEM_ARRAY || item->value.kind != PAV_NONE;
    return true;
}

static enum record_status read_object(struct records *records, const struct json_item *object)
{
    GString *name = records->name;
    size_t prefix = name->len;
    enum record_status status = RECORD_READ;
    for (const struct json_item *member = json_item_first(object); member && status == RECORD_READ;
         member = member->next) {
        if (prefix + member->key_length > LONGEST_NAME)
            return refuse(records, RECORD_BAD, "a key is longer than 1024 bytes");
        bool nested = member->type == JSON_ITEM_OBJECT;
        if (prefix > 0 || nested)
            g_string_append(g_string_truncate(name, prefix), member->key);
        if (nested) {
            g_string_append_c(name, '.');
            status = read_object(records, member);
        } else if (!add_member(records, prefix > 0 ? name->str : member->key, member)) {
            status = refuse(records, RECORD_BAD, too_many_columns);
        }
    }
    return status;
}

static enum record_status take_json(struct records *records, struct line *line)
{
    const char *text = line->text + strspn(line->text, " \t");
    if (!*text || *text == '#' || g_str_has_prefix(text, "//"))
        return RECORD_NONE;
    start_record(records, line);
    const struct json_item *root = json_tree_parse(records->tree, line->text, line->length);
    if (!root)
        return refuse(records, line->unfinished ? RECORD_CUT : RECORD_BAD,
                      json_tree_problem(records->tree, NULL));
    if (root->type != JSON_ITEM_OBJECT)
        return refuse(records, RECORD_BAD, "it is not a JSON object");
    g_string_truncate(records->name, 0);
    g_string_chunk_clear(records->arrays);
    return read_object(records, root);
}

enum record_status records_take(struct records *records, struct line *line, struct record *record)
{
    bool code_fence = line->text[0] == '`' && g_str_has_prefix(line->text, "```") &&
                      cell_splitter_pending(records->splitter) == 0;
    if (line->number <= records->layout.skip || code_fence)
        return RECORD_NONE;
    enum record_status status = records->layout.format == LAYOUT_JSON ? take_json(records, line)
                                : records->layout.format == LAYOUT_REPORT
                                    ? take_report(records, line)
                                    : take_cells(records, line);
    *record = records->record;
    record->heading = records->heading;
    return status;
}

enum record_status records_end(struct records *records, struct record *record)
{
    *record = records->record;
    record->problem = "a quote is never closed";
    return cell_splitter_pending(records->splitter) > 0 ? RECORD_CUT : RECORD_NONE;
}

void records_return_to(struct records *records, struct heading *heading)
{
    struct heading *old = records->heading;
    records->heading = g_rc_box_acquire(heading);
    heading_release(old);
    records->report.time_of_day = 0;
}

bool records_guessed_date_order(const struct records *records)
{
    return records->report.guessed_order;
}
