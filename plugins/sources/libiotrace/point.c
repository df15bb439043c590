/* libiotrace does not escape strings, so a file name may hold quotes, backslashes and line ends. It
 * does write its fields in a fixed order, which tells its points from properly escaped ones and
 * says where a name ends. */
#include "point.h"

#include "common/parse/number.h"

#include <glib.h>

static bool is_unescaped(struct piece fields)
{
    return piece_starts_with(fields, "hostname=\"") ||
           piece_starts_with(fields, "traced_filename=\"");
}

static const char *skip_key(const char *at, const char *end)
{
    while (at < end && (g_ascii_isalnum(*at) || *at == '_'))
        at++;
    return at;
}

/* The `jobname` tag is not escaped either, so a space ends the tags only if a key follows it. */
static const char *find_fields(const char *at, const char *end)
{
    while ((at = memchr(at + 1, ' ', end - at - 1))) {
        const char *after = skip_key(at + 1, end);
        if (at[-1] != '\\' && after > at + 1 && after < end && *after == '=')
            return at + 1;
    }
    return NULL;
}

static const char *find_closing_quote(const char *at, const char *end)
{
    for (; at < end; at++) {
        if (*at == '"')
            return at;
        if (*at == '\\' && at + 1 < end)
            at++;
    }
    return NULL;
}

static const char *find_end_of_name(const char *at, const char *end, enum key key)
{
    const char *next = key == KEY_TRACED_NAME ? "\",hostname=\"" : "\",function_data_";
    const char *quote = memmem(at, end - at, next, strlen(next));
    return quote ? quote : memrchr(at, '"', end - at);
}

/* Returns the place after the value, or NULL. */
static const char *read_value(const char *at, const char *end, enum key key, bool unescaped,
                              struct piece *value)
{
    if (at < end && *at == '"') {
        bool raw = unescaped && (key == KEY_TRACED_NAME || key == KEY_FILE_NAME);
        const char *quote =
            raw ? find_end_of_name(at + 1, end, key) : find_closing_quote(at + 1, end);
        if (!quote)
            return NULL;
        *value = (struct piece){at + 1, quote - at - 1};
        return quote + 1;
    }
    const char *start = at;
    while (at < end && *at != ',' && *at != ' ')
        at++;
    if (at == start)
        return NULL;
    *value = (struct piece){start, at - start - (at[-1] == 'i' || at[-1] == 'u')};
    return at;
}

static const char *read_time(const char *at, const char *end, int64_t *time)
{
    while (at < end && *at == ' ')
        at++;
    while (at < end && g_ascii_isspace(end[-1]))
        end--;
    struct pav_value value = {.kind = PAV_INT};
    if (at < end &&
        (number_scan(at, end - at, &value) != (size_t)(end - at) || value.kind != PAV_INT))
        return "its timestamp is not an integer";
    *time = value.as.i;
    return NULL;
}

const char *point_parse(struct piece text, struct point *point, struct record *record)
{
    const char *end = text.text + text.length;
    const char *at = text.length > 0 ? find_fields(text.text, end) : NULL;
    if (!at)
        return "it has no fields";
    *point = (struct point){.series = {text.text, at - 1 - text.text}, .fields = {at, end - at}};
    bool unescaped = is_unescaped(point->fields);
    record_reset(record);
    for (;; at++) {
        const char *equals = skip_key(at, end);
        if (equals == at || equals == end || *equals != '=')
            return "one of its fields has no name or no value";
        enum key key = key_find(at, equals - at);
        struct piece value;
        at = read_value(equals + 1, end, key, unescaped, &value);
        if (!at)
            return "one of its values is cut short";
        record_set(record, key, value);
        point->n_fields++;
        if (at == end || *at != ',')
            break;
    }
    point->fields.length = at - point->fields.text;
    return read_time(at, end, &point->time);
}

static void unescape(struct piece *piece, const char *escaped)
{
    char *text = (char *)piece->text;
    size_t kept = 0;
    for (size_t i = 0; i < piece->length; i++) {
        if (text[i] == '\\' && i + 1 < piece->length && strchr(escaped, text[i + 1]))
            i++;
        text[kept++] = text[i];
    }
    piece->length = kept;
}

static void take_tag(struct piece tag, struct record *record)
{
    static const struct {
        const char *start;
        enum key key;
    } tags[] = {{"hostname=", KEY_HOST},
                {"processid=", KEY_PID},
                {"thread=", KEY_TID},
                {"functionname=", KEY_FUNCTION},
                {"filename=", KEY_TRACED_NAME}};
    for (size_t i = 0; i < G_N_ELEMENTS(tags); i++) {
        if (piece_starts_with(tag, tags[i].start) && !record_has(record, tags[i].key)) {
            size_t skipped = strlen(tags[i].start);
            struct piece value = {tag.text + skipped, tag.length - skipped};
            unescape(&value, ",= ");
            record_set(record, tags[i].key, value);
        }
    }
}

void point_finish(const struct point *point, struct record *record)
{
    if (is_unescaped(point->fields) && record_has(record, KEY_PID))
        return;
    if (record_has(record, KEY_TRACED_NAME))
        unescape(&record->values[KEY_TRACED_NAME], "\"\\");
    if (record_has(record, KEY_FILE_NAME))
        unescape(&record->values[KEY_FILE_NAME], "\"\\");

    const char *text = point->series.text;
    for (size_t i = 1, start = 0; i <= point->series.length; i++) {
        if (i == point->series.length || (text[i] == ',' && text[i - 1] != '\\')) {
            take_tag((struct piece){text + start, i - start}, record);
            start = i + 1;
        }
    }
}
