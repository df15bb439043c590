/* Writes a pipeline's demand in the kernel's filter language. The core tests every row again, so a
 * test that the kernel might answer differently is widened or left out. */
#include "tracepoint.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_FILTER_LENGTH = 4000, MAX_STRING_LENGTH = 200 };

static const char *kernel_operator(uint32_t op)
{
    return op == PAV_EQUAL ? "==" : pav_operator_symbol(op);
}

static char *string_test(const char *name, const struct pav_test *test)
{
    const struct pav_value *value = &test->value;
    bool is_glob = test->op == PAV_GLOB;
    if (value->kind != PAV_TEXT || value->length == 0 || value->length > MAX_STRING_LENGTH ||
        (!is_glob && test->op != PAV_EQUAL && test->op != PAV_NOT_EQUAL))
        return NULL;
    g_autofree char *text = g_strndup(value->as.text, value->length);
    if (strlen(text) != value->length || strpbrk(text, "\"\\\n"))
        return NULL;
    /* To the kernel a leading `!` negates, a leading digit is an index, and `?` is one byte. */
    if (is_glob && (*text == '!' || g_ascii_isdigit(*text) || strpbrk(text, "?[")))
        return NULL;
    /* It looks for a suffix at the end of an array, not at the end of the text in it. */
    bool is_suffix = is_glob && *text == '*' && !g_str_has_suffix(text, "*");
    return g_strdup_printf("%s %s \"%s%s\"", name, kernel_operator(test->op), text,
                           is_suffix ? "*" : "");
}

/* Replaces a fraction with the integer that orders every integer alike. */
static bool make_integral(struct pav_test *test)
{
    if (test->value.kind != PAV_FLOAT)
        return pav_is_number(&test->value);
    double number = test->value.as.f;
    if (!(fabs(number) < 0x1p63) || test->op == PAV_EQUAL || test->op == PAV_NOT_EQUAL)
        return false;
    bool down = test->op == PAV_GREATER || test->op == PAV_LESS_EQUAL;
    test->value = pav_int((int64_t)(down ? floor(number) : ceil(number)));
    return true;
}

static char *number_test(const struct tracepoint_field *field, struct pav_test test)
{
    if (test.op == PAV_GLOB || !make_integral(&test))
        return NULL;

    /* From `lowest` to `highest`, the kernel reads the field as we do. */
    bool is_signed = field->declared.kind == PAV_INT;
    bool is_exact = field->width == field->size && is_signed == field->stored_signed;
    if (!is_exact && field->stored_signed)
        return NULL;
    struct pav_value highest = pav_uint(UINT64_MAX >> (64 - 8 * field->width + is_signed));
    struct pav_value lowest = pav_int(is_signed && is_exact ? -highest.as.i - 1 : 0);
    const char *name = field->declared.name;
    g_autofree char *beyond = g_strdup_printf("%s > %#" PRIx64, name, highest.as.u);

    if (pav_value_test(&test.value, PAV_LESS, &lowest) ||
        pav_value_test(&test.value, PAV_GREATER, &highest))
        return pav_value_test(&lowest, test.op, &test.value) ? NULL : g_steal_pointer(&beyond);

    const char *op = kernel_operator(test.op);
    g_autofree char *within = test.value.kind == PAV_UINT
                                  ? g_strdup_printf("%s %s %" PRIu64, name, op, test.value.as.u)
                                  : g_strdup_printf("%s %s %" PRId64, name, op, test.value.as.i);
    struct pav_value largest = pav_uint(UINT64_MAX);
    if (is_exact || pav_value_test(&largest, test.op, &test.value))
        return g_steal_pointer(&within);
    return g_strdup_printf("(%s || %s)", within, beyond);
}

static char *kernel_test(const struct tracepoint *tracepoint, const struct pav_test *test)
{
    if (test->field >= tracepoint->n_fields)
        return test->field - tracepoint->n_fields == TASK_COMM ? string_test("COMM", test) : NULL;
    const struct tracepoint_field *field = &tracepoint->fields[test->field];
    if (field->labels || field->calls || field->bias || field->base_offset ||
        field->declared.flags & PAV_FIELD_PRIVATE || (field->pid_use && tracepoint->has_other_pids))
        return NULL;
    if (field->declared.kind == PAV_TEXT)
        return field->size ? string_test(field->declared.name, test) : NULL;
    bool is_integer = field->declared.kind == PAV_INT || field->declared.kind == PAV_UINT;
    return is_integer ? number_test(field, *test) : NULL;
}

/* NULL if the kernel can make none of the tests. */
static char *kernel_clause(const struct tracepoint *tracepoint, const struct pav_clause *clause)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint64_t i = 0; i < clause->n_tests; i++) {
        g_autofree char *test = kernel_test(tracepoint, &clause->tests[i]);
        if (test)
            g_string_append_printf(text, "%s%s", text->len ? " && " : "", test);
    }
    return text->len ? g_strdup(text->str) : NULL;
}

char *tracepoint_filter(const struct tracepoint *tracepoint, const struct pav_event *event,
                        const struct pav_filter *filter, char **why)
{
    if (tracepoint->unfiltered) {
        *why = g_strdup(tracepoint->unfiltered);
        return NULL;
    }
    if (filter->n_clauses == 0) {
        *why = g_strdup(filter->reason ? filter->reason : "every event is wanted");
        return NULL;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GHashTable) written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < filter->n_clauses; i++) {
        const struct pav_clause *clause = &filter->clauses[i];
        char *tests = kernel_clause(tracepoint, clause);
        if (!tests) {
            *why = clause->n_tests ? g_strdup_printf("the kernel cannot make this test of `%s`",
                                                     event->fields[clause->tests->field]->name)
                                   : g_strdup("every event is wanted");
            return NULL;
        }
        if (g_hash_table_add(written, tests))
            g_string_append_printf(text, "%s%s", text->len ? " || " : "", tests);
    }
    if (text->len > MAX_FILTER_LENGTH) {
        *why = g_strdup("the rules together are longer than the kernel accepts");
        return NULL;
    }
    return g_strdup(text->str);
}
