#include "config/arguments.h"

#include "base/message.h"
#include "base/paths.h"
#include "config/options.h"

#include <getopt.h>
#include <stdio.h>

enum {
    FLAG_RULES = FIRST_LONG_FLAG,
    FLAG_SET,
    FLAG_USER,
    FLAG_CHILDREN,
    FLAG_CGROUP,
    FLAG_UNIT,
    FLAG_FOLLOW,
    FLAG_DURATION,
    FLAG_AUDIT,
    FLAG_STATS,
    FLAG_ONELINE,
    FLAG_FAIL,
    FLAG_CHECK,
    FLAG_LIST_EVENTS,
    FLAG_LIST_PLUGINS,
    FLAG_HELP_PLUGIN,
    FLAG_TEST_PLUGIN,
    FLAG_PLUGIN_DIR,
    FLAG_VERSION,
};

const struct flag all_flags[] = {
    {'r', "rule", "RULE", "Add a rule"},
    {FLAG_RULES, "rules", "FILE", "Add a JSON array of rules"},
    {'c', "config", "FILE|NAME", "Add a pipeline file, or a bundled pipeline"},
    {'p', "process", "PID|NAME", "Attach to a running process, or several; with -i, select one"},
    {FLAG_CHILDREN, "children", NULL, "With -p: also the descendants that exist already"},
    {FLAG_CGROUP, "cgroup", "CGROUP", "Watch all that runs in a cgroup, now or later"},
    {FLAG_UNIT, "unit", "UNIT", "Watch all that runs in a systemd unit, now or later"},
    {'a', "all", NULL, "Watch the whole machine"},
    {'i', "input", "FILE", "Read a recording; - is standard input"},
    {FLAG_USER, "user", "USER", "Run the command as this user; sudo is whoever ran sudo"},
    {FLAG_FOLLOW, "follow", NULL, "Wait for a process given by name, also after it exits"},
    {FLAG_SET, "set", "NAME.KEY=VALUE", "Set an option of a source, detector or action"},
    {FLAG_DURATION, "duration", "TIME", "Stop after this long, such as 30s"},
    {FLAG_AUDIT, "audit", "FILE", "Write every finding as a line of JSON"},
    {FLAG_STATS, "stats", "FILE", "Write the final counters as JSON"},
    {FLAG_ONELINE, "oneline", NULL, "Print each finding on one line, and hold none back"},
    {FLAG_FAIL, "fail", NULL, "Exit with status 3 if there was any finding"},
    {FLAG_CHECK, "check", NULL, "Validate, and print the plan"},
    {FLAG_LIST_EVENTS, "list-events", "[GLOB]",
     "List events and their fields; with -i, the file's"},
    {FLAG_LIST_PLUGINS, "list-plugins", NULL, "List the plugins"},
    {FLAG_HELP_PLUGIN, "help-plugin", "NAME", "Describe a plugin's options"},
    {FLAG_TEST_PLUGIN, "test-plugin", "FILE", "Check a plugin against the SDK's contract"},
    {FLAG_PLUGIN_DIR, "plugin-dir", "DIR", "Look for plugins here too"},
    {'h', "help", NULL, "Show this help"},
    {FLAG_VERSION, "version", NULL, "Show the version"},
    {'p', "processname", "NAME", NULL},
    {'i', "tracepath", "FILE", NULL},
    {FLAG_RULES, "rulespath", "FILE", NULL},
};

void arguments_print_help(void)
{
    puts("Usage: pavcore [-r RULE]... [-c PIPELINE]... [-- COMMAND... | -p PID|NAME | -a | -i "
         "FILE]\n\n"
         "Watches a program or reads a recording, and reports what matches your rules:\n\n"
         "  pavcore -r 'syscalls:sys_enter_write.count > 64KiB : Print CallStack' -- ./server\n"
         "  pavcore -c profile -- ./server\n");
    for (const struct flag *flag = all_flags; flag->help; flag++) {
        g_autofree char *form =
            g_strdup_printf("--%s %s", flag->name, flag->argument ? flag->argument : "");
        if (flag->code < FIRST_LONG_FLAG)
            printf("  -%c, %-22s %s\n", flag->code, form, flag->help);
        else
            printf("      %-22s %s\n", form, flag->help);
    }
    puts("\nPerf Avore's --processname, --tracepath and --rulespath are -p, -i and --rules.\n"
         "A rule is EXPRESSION [OP VALUE | isAnomaly DETECTOR] [where CONDITION] [by KEY, ...]\n"
         "          [show EXPRESSION, ...] [: ACTION, ...]\n"
         "Exit status: 2 wrong command line or pipeline, 1 failure, the command's own, 3 --fail, "
         "0.");
}

struct parser {
    struct pool *pool;
    struct arguments *arguments;
    GPtrArray *assignments; /* They apply last, wherever they stand. */
    struct node *target;
    const char *user;
    bool follow, children;
    const char *audit_path;
    bool as_perf_avore;
    GError **error;
};

static const char *bundled_pipeline(struct pool *pool, const char *name, GError **error)
{
    const char *folder = path_of_pipelines(pool);
    GPtrArray *names = path_list_stems(pool, folder, ".yaml");
    if (g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        return pool_format(pool, "%s/%s.yaml", folder, name);
    set_error(error, "-c", "no bundled pipeline is called \"%s\" (a file would be ./%s)%s", name,
              name, suggest(pool, name, names, "bundled pipelines"));
    return NULL;
}

static const struct node *load(struct parser *parser, const char *path, bool expand)
{
    g_ptr_array_add(parser->arguments->pipeline->paths, (void *)path);
    return node_load(parser->pool, path, expand, parser->error);
}

static bool add_pipeline(struct parser *parser, const char *name)
{
    const char *path =
        strpbrk(name, "/.") ? name : bundled_pipeline(parser->pool, name, parser->error);
    const struct node *root = path ? load(parser, path, true) : NULL;
    return root && pipeline_add_document(parser->arguments->pipeline, root, parser->error);
}

static bool add_rules_file(struct parser *parser, const char *path)
{
    const struct node *root = load(parser, path, false);
    if (root && root->kind != NODE_LIST)
        return refuse(
            parser->error, root->place,
            "expected a JSON array of rules, [\"...\", \"...\"]; give a pipeline with -c");
    return root && pipeline_add_rules(parser->arguments->pipeline, root, parser->error);
}

static bool set_target(struct parser *parser, const char *key, const struct node *value)
{
    if (parser->target)
        return refuse(parser->error, value->place,
                      "there is one target: a command, -p or -a, or else --cgroup or --unit");
    parser->target = node_new(parser->pool, NODE_MAP, value->place);
    node_set(parser->pool, parser->target, key, value);
    return true;
}

static bool is_of_processes(const struct node *target)
{
    return target && (node_get(target, "pid") || node_get(target, "name"));
}

static bool add_process(struct parser *parser, const char *word)
{
    const char *key = word[strspn(word, "0123456789")] ? "name" : "pid";
    struct node *list = node_new(parser->pool, NODE_LIST, "-p");
    if (!is_of_processes(parser->target) && !set_target(parser, key, list))
        return false;
    if (!node_get(parser->target, key))
        node_set(parser->pool, parser->target, key, list);
    g_ptr_array_add(node_get(parser->target, key)->items, node_new_text(parser->pool, word, "-p"));
    return true;
}

static bool set_duration(struct parser *parser, const char *text)
{
    static const struct pav_option option =
        PAV_OPTION(.name = "--duration", .type = PAV_OPTION_DURATION, .minimum = "1ms",
                   .maximum = "36500d");
    GArray *values =
        option_read(parser->pool, &option, node_new_text(parser->pool, text, NULL), parser->error);
    if (values)
        parser->arguments->duration = g_array_index(values, struct pav_value, 0).as.i;
    return values != NULL;
}

static bool set_task(struct arguments *arguments, enum task task, const char *topic)
{
    arguments->task = task;
    arguments->topic = topic;
    return true;
}

static bool apply_flag(struct parser *parser, int code, char *value)
{
    struct arguments *arguments = parser->arguments;
    switch (code) {
    case 'r':
        /* Messages quote the rule, which says more than any place would. */
        return pipeline_add_rules(arguments->pipeline, node_new_text(parser->pool, value, NULL),
                                  parser->error);
    case FLAG_RULES:
        return add_rules_file(parser, value);
    case 'c':
        return add_pipeline(parser, value);
    case 'p':
        return add_process(parser, value);
    case FLAG_CHILDREN:
        parser->children = true;
        return true;
    case FLAG_CGROUP:
        return set_target(parser, "cgroup", node_new_text(parser->pool, value, "--cgroup"));
    case FLAG_UNIT:
        return set_target(parser, "unit", node_new_text(parser->pool, value, "--unit"));
    case 'a':
        return set_target(parser, "machine", node_new_text(parser->pool, "true", "-a"));
    case 'i':
        g_ptr_array_add(arguments->recordings, value);
        return true;
    case FLAG_SET:
        g_ptr_array_add(parser->assignments, value);
        return true;
    case FLAG_PLUGIN_DIR:
        g_ptr_array_add(arguments->plugin_folders, value);
        return true;
    case FLAG_USER:
        parser->user = value;
        return true;
    case FLAG_FOLLOW:
        parser->follow = true;
        return true;
    case FLAG_DURATION:
        return set_duration(parser, value);
    case FLAG_AUDIT:
        parser->audit_path = value;
        return true;
    case FLAG_STATS:
        arguments->stats_path = value;
        return true;
    case FLAG_ONELINE:
        arguments->oneline = true;
        return true;
    case FLAG_FAIL:
        arguments->fail_on_findings = true;
        return true;
    case FLAG_CHECK:
        return set_task(arguments, TASK_CHECK, NULL);
    case FLAG_LIST_EVENTS:
        return set_task(arguments, TASK_LIST_EVENTS, value);
    case FLAG_LIST_PLUGINS:
        return set_task(arguments, TASK_LIST_PLUGINS, NULL);
    case FLAG_HELP_PLUGIN:
        return set_task(arguments, TASK_HELP_PLUGIN, value);
    case FLAG_TEST_PLUGIN:
        return set_task(arguments, TASK_TEST_PLUGIN, value);
    default:
        return set_task(arguments, code == FLAG_VERSION ? TASK_VERSION : TASK_HELP, NULL);
    }
}

static bool refuse_flag(struct parser *parser, int code, const char *word)
{
    if (code == ':')
        return refuse(parser->error, word, "it needs a value; see pavcore --help");
    const char *name = word + strspn(word, "-");
    struct pav_guess guess = {.word = pool_copy(parser->pool, name, strcspn(name, "="))};
    for (size_t i = 0; i < G_N_ELEMENTS(all_flags); i++)
        pav_guess_offer(&guess, all_flags[i].name);
    if (guess.best)
        return refuse(parser->error, NULL, "unknown option %s; did you mean --%s?", word,
                      guess.best);
    return refuse(parser->error, NULL, "unknown option %s; see pavcore --help", word);
}

static bool take_word(struct parser *parser, const char *word)
{
    struct arguments *arguments = parser->arguments;
    if (arguments->task == TASK_LIST_EVENTS && !arguments->topic)
        return set_task(arguments, TASK_LIST_EVENTS, word);
    return refuse(parser->error, NULL,
                  "unexpected \"%s\"; a command goes after --, each recording after -i, and a rule "
                  "in quotes after -r",
                  word);
}

/* getopt takes --dur for --duration, which a flag added later would break. */
static bool is_shortened(const char *word, const char *name)
{
    return g_str_has_prefix(word, "--") && strcspn(word + 2, "=") != strlen(name);
}

static bool read_flags(struct parser *parser, int argc, char **argv)
{
    enum { PLAIN_WORD = 1 };
    struct option table[G_N_ELEMENTS(all_flags) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(all_flags); i++) {
        const char *argument = all_flags[i].argument;
        table[i].name = all_flags[i].name;
        table[i].has_arg = !argument          ? no_argument
                           : *argument == '[' ? optional_argument
                                              : required_argument;
        table[i].val = all_flags[i].code;
    }
    optind = 1;
    for (int previous = 0;;) {
        int index = 0;
        const char *word = argv[optind];
        int code = getopt_long(argc, argv, "-:r:c:p:ai:h", table, &index);
        if (code < 0)
            return true;
        if (code == '?' || code == ':' || is_shortened(word, all_flags[index].name))
            return refuse_flag(parser, code, word);
        parser->as_perf_avore |= !all_flags[index].help;
        /* The shell turns `-i *.json` into one flag and several files. */
        if (code == PLAIN_WORD && previous == 'i' && g_file_test(optarg, G_FILE_TEST_EXISTS))
            code = 'i';
        previous = code;
        if (!(code == PLAIN_WORD ? take_word(parser, optarg) : apply_flag(parser, code, optarg)))
            return false;
    }
}

static bool set_command(struct parser *parser, char **words)
{
    struct node *command = node_new(parser->pool, NODE_LIST, NULL);
    for (; *words; words++)
        g_ptr_array_add(command->items, node_new_text(parser->pool, *words, NULL));
    return command->items->len == 0 || set_target(parser, "command", command);
}

static bool add_audit(struct parser *parser)
{
    const char *pairs[][2] = {
        {"name", "audit"}, {"plugin", "json"}, {"findings", "all"}, {"path", parser->audit_path}};
    struct node *keys = node_new(parser->pool, NODE_MAP, "--audit");
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        node_set(parser->pool, keys, pairs[i][0],
                 node_new_text(parser->pool, pairs[i][1], "--audit"));
    /* So that `--set json.path` does not take the audit log along. */
    ((struct node *)node_get(keys, "path"))->is_setting = true;
    return pipeline_add_entry(parser->arguments->pipeline, PAV_ACTION, keys, keys, parser->error);
}

static void amend_target(struct parser *parser, const char *key, const struct node *value)
{
    struct pipeline *pipeline = parser->arguments->pipeline;
    struct node *target = node_new(parser->pool, NODE_MAP, pipeline->target->place);
    FOR_EACH (const struct node, item, pipeline->target->items)
        node_set(parser->pool, target, item->key, item);
    node_set(parser->pool, target, key, value);
    pipeline->target = target;
}

/* The command line's choice of what to watch replaces a pipeline's. The pipeline's user stays, so
 * that another command does not run as root by surprise. */
static bool choose_target(struct parser *parser)
{
    struct pipeline *pipeline = parser->arguments->pipeline;
    const struct node *user = pipeline->target ? node_get(pipeline->target, "user") : NULL;
    if (parser->target || parser->arguments->recordings->len > 0)
        pipeline->target = parser->target;
    bool is_command = pipeline->target && node_get(pipeline->target, "command");
    if (parser->user && !is_command)
        return refuse(parser->error, "--user", "it needs a command to run; give one after --");
    if (parser->user)
        user = node_new_text(parser->pool, parser->user, "--user");
    if (user && is_command)
        amend_target(parser, "user", user);
    if (parser->children && !is_of_processes(pipeline->target))
        return refuse(parser->error, "--children",
                      "it needs -p; the children of any other target are watched anyway");
    if (parser->children)
        amend_target(parser, "children", node_new_text(parser->pool, "true", "--children"));
    return true;
}

/* A service passes --follow with every pipeline, so only a clash on the command line is an error.
 */
static bool apply_follow(struct parser *parser)
{
    const struct node *target = parser->arguments->pipeline->target;
    if (target &&
        (node_get(target, "name") || node_get(target, "cgroup") || node_get(target, "unit")))
        amend_target(parser, "follow", node_new_text(parser->pool, "true", "--follow"));
    else if (parser->target)
        return refuse(parser->error, "--follow", "it needs a process's name, as in -p nginx");
    return true;
}

bool arguments_parse(struct pool *pool, int argc, char **argv, struct arguments *arguments,
                     GError **error)
{
    struct pipeline *pipeline = pipeline_new(pool);
    *arguments = (struct arguments){.pipeline = pipeline,
                                    .argc = argc,
                                    .argv = argv,
                                    .recordings = pool_list(pool),
                                    .plugin_folders = pool_list(pool)};
    struct parser parser = {
        .pool = pool, .arguments = arguments, .assignments = pool_list(pool), .error = error};

    if (!read_flags(&parser, argc, argv) || !set_command(&parser, argv + optind))
        return false;
    if (parser.as_perf_avore && pipeline->entries->len == 0 && !add_pipeline(&parser, "dotnet"))
        return false;
    if (parser.audit_path && !add_audit(&parser))
        return false;
    if (!choose_target(&parser) || (parser.follow && !apply_follow(&parser)))
        return false;
    FOR_EACH (const char, assignment, parser.assignments)
        if (!pipeline_set(pipeline, assignment, error))
            return false;
    return true;
}
