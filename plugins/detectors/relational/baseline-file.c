#include "baseline-file.h"

#include <errno.h>
#include <sys/stat.h>

#include "common/output/file.h"
#include "common/output/json.h"

#define FORMAT "pavcore-relational-baseline"
#define COUNTS_ENGINE "counts"
#define MAX_FILE_SIZE (256 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

G_GNUC_PRINTF(2, 3) static void *refuse(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error,
                      g_error_new_valist(G_FILE_ERROR, G_FILE_ERROR_INVAL, format, arguments));
    va_end(arguments);
    return NULL;
}

char *baseline_file_read(const char *path, size_t *length, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return refuse(error, "%s", g_strerror(errno));
    if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_SIZE)
        return refuse(error, "it is not a file of at most %d MiB", MAX_FILE_SIZE >> 20);
    char *text = NULL;
    g_file_get_contents(path, &text, length, error);
    return text;
}

const char *baseline_file_text(const struct json_item *object, const char *key)
{
    const struct pav_value *value = json_item_value(object, key);
    return value->kind == PAV_TEXT ? value->as.text : NULL;
}

const struct json_item *baseline_file_parse(JsonTree *json, char *text, size_t length,
                                            enum baseline_version version, GError **error)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (length >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0)
        memset(text, ' ', mark);
    const struct json_item *root = json_tree_parse(json, text, length);
    if (!root) {
        size_t offset;
        const char *problem = json_tree_problem(json, &offset);
        return refuse(error, "it is not a whole baseline: %s, at byte %zu", problem, offset);
    }
    if (g_strcmp0(baseline_file_text(root, "format"), FORMAT) != 0)
        return refuse(error, "it is not a baseline");
    const struct pav_value *value = json_item_value(root, "version");
    double stated = pav_is_number(value) ? pav_to_double(value) : 0;
    if (!(stated >= 1))
        return refuse(error, "it has no format version");
    bool has_counts = stated == BASELINE_OF_COUNTS &&
                      g_strcmp0(baseline_file_text(root, "engine"), COUNTS_ENGINE) == 0;
    if (stated > BASELINE_OF_CALLS && !has_counts)
        return refuse(error, "it has format version %g, which needs a later pavcore than this",
                      stated);
    if (stated != version)
        return refuse(error, has_counts ? "it holds counts of instructions, which -c cause compares"
                                        : "it holds calls, which -c relational compares");
    return root;
}

void baseline_file_damaged(GError **error, const char *key, const char *array, uint32_t element)
{
    g_autofree char *place =
        array ? g_strdup_printf(" in number %u of its %s", element, array) : g_strdup("");
    refuse(error, "it is damaged: \"%s\" is missing or out of range%s", key, place);
}

int32_t baseline_file_fail(struct pav_instance *self, const GError *error)
{
    return pav_fail_option(self, "baseline",
                           "%s: %s; make a baseline from a good run with --set %s.save=FILE",
                           pav_option_text(self, "baseline"), error->message, self->name);
}

void baseline_file_start(GString *out, enum baseline_version version)
{
    g_string_append_c(out, '{');
    json_put_member(out, "format", pav_text(FORMAT));
    json_put_member(out, "version", pav_uint(version));
    if (version == BASELINE_OF_COUNTS)
        json_put_member(out, "engine", pav_text(COUNTS_ENGINE));
}

void baseline_file_start_line(GString *out)
{
    json_put_next(out);
    g_string_append(out, "\n{");
}

void baseline_file_start_array(GString *out, const char *key)
{
    json_put_key(out, key);
    g_string_append_c(out, '[');
}

int32_t baseline_file_save(struct pav_instance *self, const char *path, const GString *text)
{
    struct output_file file = {0};
    int32_t status = output_file_open(&file, self, path, false);
    if (status == PAV_OK) {
        g_string_append_len(file.text, text->str, (gssize)text->len);
        status = output_file_finish(&file);
    }
    output_file_close(&file);
    return status;
}
