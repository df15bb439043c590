#include "arguments.h"

#include "common/output/finding.h"
#include "common/output/json.h"

#define LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS

/* The length of the {NAME} at `at`, or 0. Other braces, as in ${HOME} or awk's, are left alone. */
static size_t measure_placeholder(const char *argument, const char *at)
{
    if (*at != '{' || (at > argument && at[-1] == '$') || !(g_ascii_isalpha(at[1]) || at[1] == '_'))
        return 0;
    size_t length = 1 + strspn(at + 1, LETTERS "_-.()>");
    return at[length] == '}' ? length + 1 : 0;
}

bool argument_has_placeholder(const char *argument)
{
    for (const char *at = argument; *at; at++)
        if (measure_placeholder(argument, at))
            return true;
    return false;
}

static char *format_seconds(int64_t time)
{
    GString *text = g_string_new(NULL);
    json_put_seconds(text, time);
    return g_string_free(text, time == 0);
}

static char *look_up(const struct pav_finding *finding, const char *name)
{
    const struct pav_row *row = finding->row;
    const struct pav_field *field = finding_field(finding, name);
    if (field)
        return field_format_exactly(field, pav_row_field(row, name));
    const struct pav_value none = pav_none();
    const struct pav_detail own[] = {
        {"pid", .value = row ? *pav_row_role(row, PAV_ROLE_PID) : none},
        {"tid", .value = row ? *pav_row_role(row, PAV_ROLE_TID) : none},
        {"comm", .value = row ? *pav_row_role(row, PAV_ROLE_COMM) : none},
        {"value", .value = finding->value},
        {"key", .value = finding->key},
        {"event", .value = pav_text(finding->event)},
        {"detector", .value = pav_text(finding->detector)},
        {"rule", .value = pav_text(finding->rule)},
        {"severity", .value = pav_text(finding->severity)},
        {"state", .value = pav_text(finding_state(finding))},
        {"message", .value = pav_text(finding->message)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        if (strcmp(own[i].name, name) == 0)
            return field_format_exactly(NULL, &own[i].value);
    for (uint32_t i = 0; i < finding->n_details; i++)
        if (g_strcmp0(finding->details[i].name, name) == 0)
            return field_format_exactly(NULL, &finding->details[i].value);
    for (uint32_t i = 0; i < finding->n_annotations; i++)
        if (strcmp(finding->annotations[i]->name, name) == 0)
            return g_strdup(finding->annotations[i]->text);
    return strcmp(name, "unix_time") == 0 ? format_seconds(finding->unix_time) : NULL;
}

static bool matches(const char *pattern, const char *argument)
{
    return g_regex_match_simple(pattern, argument, 0, 0);
}

/* The index of the first operand after a shell's option, or of the last argument. */
static size_t skip_options(char *const *arguments, size_t i)
{
    for (; arguments[i + 1] && matches("^[-+]", arguments[i]); i++) {
        if (matches("^--?$", arguments[i]))
            return i + 1;
        if (matches("^--", arguments[i]))
            continue;
        /* Each o or O, as in -euo pipefail, takes a word. */
        for (const char *at = arguments[i]; *at && arguments[i + 2]; at++)
            i += g_ascii_tolower(*at) == 'o';
    }
    return i;
}

/* Whether a shell will take the argument for its script, or for an option between -c and that. */
static bool is_code(char *const *arguments, size_t index)
{
    bool after_shell = false;
    for (size_t i = 0; i <= index; i++) {
        if (after_shell && matches("^([-+][a-zA-Z]*c|--command)", arguments[i])) {
            size_t script = skip_options(arguments, i);
            if (index <= script)
                return true;
            after_shell = false;
            i = script;
            continue;
        }
        after_shell |= matches("(^|/)(a|r?ba|da|m?k|z|fi|t?c|ya)?sh$", arguments[i]);
    }
    return false;
}

static char *put_value(GString *out, const char *name, const struct pav_finding *finding,
                       bool is_script)
{
    g_autofree char *value = look_up(finding, name);
    if (!value)
        return g_strdup_printf(
            "the finding has no {%s}; name a field of its event, or write {{%s}} "
            "for the text itself",
            name, name);
    if (is_script && value[strspn(value, LETTERS "_-+.,:/@")])
        return g_strdup_printf("the shell would take the text of {%s} for code; pass it after the "
                               "script, as in sh -c 'echo \"$1\"' - {%s}",
                               name, name);
    g_string_append(out, value);
    return NULL;
}

/* Returns NULL, or the problem. */
static char *fill_in(GString *out, const char *argument, const struct pav_finding *finding,
                     bool is_script)
{
    char *problem = NULL;
    for (const char *at = argument; *at && !problem;) {
        size_t inner = *at == '{' ? measure_placeholder(argument, at + 1) : 0;
        size_t length = measure_placeholder(argument, at);
        if (inner && at[1 + inner] == '}') {
            g_string_append_len(out, at + 1, (gssize)inner);
            at += inner + strlen("{}");
        } else if (length) {
            g_autofree char *name = g_strndup(at + 1, length - strlen("{}"));
            problem = put_value(out, name, finding, is_script);
            at += length;
        } else {
            g_string_append_c(out, *at++);
        }
    }
    return problem;
}

GStrv arguments_fill_in(char *const *arguments, const struct pav_finding *finding, char **problem)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; arguments[i]; i++) {
        g_autoptr(GString) argument = g_string_new(NULL);
        if ((*problem = fill_in(argument, arguments[i], finding, is_code(arguments, i))))
            return NULL;
        g_strv_builder_add(builder, argument->str);
    }
    return g_strv_builder_end(builder);
}
