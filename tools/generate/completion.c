/* The tables of the bash completion. */
#include "generate.h"

#include "config/arguments.h"

static void write_flags(GString *out)
{
    g_string_append(out, "    local -A argument_of=(\n");
    for (const struct flag *flag = all_flags; flag->help; flag++) {
        const char *argument = flag->argument ? flag->argument : "";
        g_string_append_printf(out, "        [--%s]='%s'\n", flag->name, argument);
        if (flag->code < FIRST_LONG_FLAG)
            g_string_append_printf(out, "        [-%c]='%s'\n", flag->code, argument);
    }
    g_string_append(out, "    )\n");
}

static void write_choices(GString *out, const struct plugin *plugin,
                          const struct pav_option *option)
{
    g_autofree char *choices = option->choices ? g_strjoinv(" ", (char **)option->choices)
                               : option->type == PAV_OPTION_BOOL ? g_strdup("true false")
                                                                 : g_strdup("");
    g_autofree char *quoted = g_shell_quote(choices);
    g_string_append_printf(out, "        [%s.%s]=%s\n", plugin->name, option->name, quoted);
}

void completion_write_tables(GString *out, const struct facts *facts)
{
    write_flags(out);

    g_string_append(out, "    local -A choices_of=(\n");
    FOR_EACH (const struct plugin, plugin, facts->plugins)
        if (!plugin->problem)
            FOR_EACH (const struct pav_option, option, plugin->options)
                write_choices(out, plugin, option);

    g_string_append(out, "    )\n    local plugins=(");
    FOR_EACH (const struct plugin, plugin, facts->plugins)
        g_string_append_printf(out, " %s", plugin->name);
    g_string_append(out, " )\n    local pipelines=(");
    FOR_EACH (const char, name, facts->pipelines)
        g_string_append_printf(out, " %s", name);
    g_string_append(out, " )\n");
}
