#include "listings.h"

#include "common/output/json.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { CONTEXT = 4, MAX_LINE_SIZE = 400, MAX_FILE_SIZE = 16 << 20, MAX_TOTAL_SIZE = 2 << 20 };

struct listing {
    const char *file;
    const char *binary; /* One that was built from it, or NULL. */
    GHashTable *lines;  /* The numbers of those to show. */
};

static void listing_free(void *pointer)
{
    struct listing *listing = pointer;
    g_hash_table_unref(listing->lines);
    g_free(listing);
}

static void want_around(struct listing *listing, uint64_t line)
{
    for (uint64_t near = MAX(line, CONTEXT + 1) - CONTEXT; line && near <= line + CONTEXT; near++)
        g_hash_table_add(listing->lines, GSIZE_TO_POINTER(near));
}

static GPtrArray *find_listings(const struct stacks *stacks, const struct places *places)
{
    GPtrArray *listings = g_ptr_array_new_with_free_func(listing_free);
    g_autoptr(GHashTable) by_file = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 1; i < places->count; i++) {
        const struct stacks_function *function = stacks_function(stacks, places->all[i].node);
        if (places->all[i].line == 0 || !function->file || !g_path_is_absolute(function->file))
            continue;
        struct listing *listing = g_hash_table_lookup(by_file, function->file);
        if (!listing) {
            listing = g_new(struct listing, 1);
            *listing =
                (struct listing){function->file, function->binary, g_hash_table_new(NULL, NULL)};
            g_ptr_array_add(listings, listing);
            g_hash_table_insert(by_file, (char *)function->file, listing);
        }
        want_around(listing, function->line);
        want_around(listing, places->all[i].line);
    }
    return listings;
}

/* The profiled program chooses the paths, and pavcore may be root: it must not be led to copy just
 * any file into a page. */
static bool is_source_name(const char *path)
{
    static const char *const endings[] = {
        "c",   "h",   "cc", "cpp", "cxx", "c++", "C",  "hh",  "hpp", "hxx", "tcc", "inc",
        "inl", "ipp", "cu", "s",   "S",   "rs",  "go", "zig", "d",   "f",   "f90", "F90",
        "py",  "pyx", "js", "cjs", "mjs", "ts",  "cs", "m",   "mm",  "y",   "l",   NULL};
    const char *dot = strrchr(path, '.');
    return dot && g_strv_contains(endings, dot + 1);
}

/* NULL if it cannot be read, or is no source text. */
static char *read_source(const char *file, struct stat *status)
{
    g_autofree char *path = realpath(file, NULL);
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!path || !is_source_name(path) || stat(path, status) != 0 || !S_ISREG(status->st_mode) ||
        status->st_size > MAX_FILE_SIZE || !g_file_get_contents(path, &text, &size, NULL))
        return NULL;
    return strlen(text) == size ? g_steal_pointer(&text) : NULL;
}

static void put_lines(const struct listing *listing, const char *text, GString *data)
{
    const char *const byte_order_mark = "\xef\xbb\xbf";
    if (g_str_has_prefix(text, byte_order_mark))
        text += strlen(byte_order_mark);
    g_string_append(data, ",\"lines\":[");
    for (size_t number = 1; *text; number++) {
        if (g_hash_table_contains(listing->lines, GSIZE_TO_POINTER(number))) {
            size_t length = strcspn(text, "\r\n");
            g_autofree char *line = g_utf8_make_valid(text, (gssize)MIN(length, MAX_LINE_SIZE));
            json_put_next(data);
            g_string_append_printf(data, "[%zu,", number);
            json_put_text(data, line);
            g_string_append_c(data, ']');
        }
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    g_string_append_c(data, ']');
}

static bool put_listing(const struct listing *listing, GString *data)
{
    struct stat source, binary;
    g_autofree char *text = read_source(listing->file, &source);
    if (!text)
        return false;
    json_put_next(data);
    g_string_append_c(data, '{');
    json_put_member(data, "file", pav_text(listing->file));
    json_put_member(data, "edited",
                    pav_bool(listing->binary && stat(listing->binary, &binary) == 0 &&
                             source.st_mtime > binary.st_mtime));
    put_lines(listing, text, data);
    g_string_append_c(data, '}');
    return true;
}

void listings_put(struct report *report, const struct stacks *stacks, const struct places *places,
                  GString *data)
{
    g_autoptr(GPtrArray) listings = find_listings(stacks, places);
    g_string_append(data, ",\"listings\":[");
    size_t start = data->len;
    guint tried = 0, shown = 0;
    while (tried < listings->len && data->len - start < MAX_TOTAL_SIZE)
        shown += put_listing(listings->pdata[tried++], data);
    g_string_append_c(data, ']');

    if (shown > 0)
        report_note(report,
                    "This page holds source text from %u file%s. To leave it out, set "
                    "%s.source=false.",
                    shown, shown == 1 ? "" : "s", report->self->name);
    if (tried < listings->len)
        report_note(report, "There was no room for the text of %u more.", listings->len - tried);
}
