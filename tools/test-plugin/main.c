/* Runs each trial in a process of its own, so that a crash or a hang is just one more breach. */
#include "base/message.h"
#include "base/paths.h"
#include "checker.h"
#include "graph/counters.h"
#include "host.h"
#include "load/crash.h"
#include "plan/planner.h"
#include "run/engine.h"
#include "target/command.h"
#include "target/signals.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_BREACHES = 64,
    BREACH_LENGTH = 512,
    FUNCTION_LENGTH = 128,
    PATIENCE_SECONDS = 10,
    SECONDS_FOR_INPUT = 60
};

/* Shared with the trials. */
static struct results {
    char breaches[MOST_BREACHES][BREACH_LENGTH];
    unsigned n_breaches;
    uint32_t kind;
    char function[FUNCTION_LENGTH]; /* The first that it provides under a name, not a glob. */
    bool ran;
    uint64_t digest;
} * results;

struct trial {
    bool calls_function;
    uint32_t rows_per_batch;
};

void breach(const char *format, ...)
{
    static GMutex lock;
    LOCK_SCOPE(&lock);
    if (results->n_breaches == MOST_BREACHES)
        return;
    char *text = results->breaches[results->n_breaches];
    va_list values;
    va_start(values, format);
    vsnprintf(text, BREACH_LENGTH, format, values);
    va_end(values);
    for (unsigned i = 0; i < results->n_breaches; i++)
        if (strcmp(results->breaches[i], text) == 0)
            return;
    results->n_breaches++;
}

/* The plugin between its partners. The user's --set then applies on top, as it names the plugin. */
static const char *surroundings(struct pool *pool, const struct plugin *plugin, struct trial trial,
                                bool has_input)
{
    const char *name = plugin->name, *sources = has_input ? "[]" : "[test-source]";
    if (plugin->api.kind == PAV_SOURCE)
        return pool_format(
            pool, "{sources: [%s], detectors: [{plugin: test-detector, actions: test-action}]}",
            name);
    if (plugin->api.kind == PAV_ACTION)
        return pool_format(pool,
                           "{sources: %s, detectors: [{plugin: test-detector, actions: %s}], "
                           "actions: [{plugin: %s%s}]}",
                           sources, plugin->api.finding ? name : "test-action", name,
                           plugin->api.row && !has_input ? ", events: test" : "");
    const char *event = trial.calls_function
                            ? pool_format(pool, ", event: '%s(test)'", results->function)
                        : has_input ? ""
                                    : ", event: test";
    return pool_format(pool, "{sources: %s, detectors: [{plugin: %s%s, actions: test-action}]}",
                       sources, trial.calls_function ? "test-detector" : name, event);
}

/* The bundled plugins read the recordings and provide the events that it may need. */
static struct loader *load_beside(struct pool *pool, struct plugin *plugin,
                                  const struct arguments *arguments, GError **error)
{
    struct loader *loader = loader_new(pool, arguments->plugin_folders, error);
    for (guint i = loader ? loader->plugins->len : 0; i-- > 0;)
        if (g_str_equal(((struct plugin *)loader->plugins->pdata[i])->name, plugin->name))
            g_ptr_array_remove_index(loader->plugins, i);
    if (loader)
        g_ptr_array_insert(loader->plugins, 0, plugin);
    return loader;
}

static bool has_rules(const struct arguments *arguments)
{
    return arguments->pipeline->paths->len > 0 || arguments->pipeline->n_unnamed_rules > 0;
}

static bool was_used(const struct graph *graph, const struct plugin *plugin)
{
    const GPtrArray *instances = graph_instances(graph);
    FOR_EACH (const struct instance, instance, instances)
        if (instance->plugin == plugin)
            return true;
    return false;
}

static bool has_input(const struct arguments *arguments)
{
    return arguments->recordings->len > 0 || arguments->pipeline->target || has_rules(arguments);
}

static bool add_pipeline(struct pipeline *pipeline, const char *text, GError **error)
{
    const struct node *root =
        node_parse(pipeline->pool, "--test-plugin", text, strlen(text), false, error);
    return root && pipeline_add_document(pipeline, root, error);
}

static void note_function(const struct plugin *plugin)
{
    for (const char *const *name = plugin->api.functions; name && *name; name++)
        if (!*results->function && !strpbrk(*name, "*?["))
            g_strlcpy(results->function, *name, sizeof results->function);
}

static void try_plugin(struct pool *pool, struct arguments *arguments, struct trial trial)
{
    struct plugin plugin = {
        .name = arguments->topic,
        .path = pool_adopt(pool, g_canonicalize_filename(arguments->topic, NULL), g_free)};
    plugin_load(pool, &plugin);
    if (plugin.problem) {
        breach("%s", plugin.problem);
        return;
    }
    results->kind = plugin.api.kind;
    note_function(&plugin);
    inspect_description(pool, &plugin);
    watch_callbacks(&plugin);

    g_autoptr(GError) error = NULL;
    struct loader *loader = load_beside(pool, &plugin, arguments, &error);
    if (!loader) {
        say(PAV_LOG_ERROR, "%s", error->message);
        return;
    }
    add_partners(loader, trial.rows_per_batch);
    struct graph *graph = graph_new(pool, arguments->pipeline, loader, &host, target_new(pool));
    struct reloader reloader;
    reloader_init(&reloader, pool, graph, arguments);
    const char *partners =
        has_rules(arguments) ? "{}" : surroundings(pool, &plugin, trial, has_input(arguments));
    if (add_pipeline(arguments->pipeline, partners, &error) &&
        plan_run(graph, arguments->recordings, false, &error))
        results->ran = engine_run(&reloader) == EXIT_FINE && counters_add_up(graph).seen > 0 &&
                       was_used(graph, &plugin);
    else
        say(PAV_LOG_ERROR, "%s", error->message);
    if (results->kind == PAV_DETECTOR)
        results->ran &=
            has_rules(arguments) ? counters_add_up(graph).found > 0 : partners_heard_of_any();
    graph_destroy(graph);
    reloader_clear(&reloader);
    check_rows_released();
    results->digest = partners_digest();
}

static void run_trial(struct pool *pool, struct arguments *arguments, struct trial trial)
{
    results->ran = false;
    pid_t pid = fork();
    if (pid == 0) {
        alarm(arguments->duration / PAV_SECOND + PATIENCE_SECONDS);
        (void)!freopen("/dev/null", "w", stdout);
        crash_prepare();
        signals_prepare();
        try_plugin(pool, arguments, trial);
        _exit(EXIT_FINE);
    }
    int status = 0;
    waitpid(pid, &status, 0);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        breach("it hung: a callback never returned, or `run` ignored run->stop_fd");
    else if (WIFSIGNALED(status))
        breach("it crashed with SIG%s", sigabbrev_np(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != EXIT_FINE)
        breach("it ended the process, with status %d; return PAV_ERROR instead",
               WEXITSTATUS(status));
}

/* Returns whether it ran to the end. */
static bool run_trials(struct pool *pool, struct arguments *arguments, bool calls_function)
{
    run_trial(pool, arguments, (struct trial){calls_function, PAV_BATCH_ROWS});
    if (results->kind == PAV_DETECTOR && results->ran && !has_input(arguments)) {
        uint64_t digest = results->digest;
        run_trial(pool, arguments, (struct trial){calls_function, 1});
        if (results->digest != digest)
            breach("its findings change with the size of the batches; keep state in self->state");
    }
    return results->ran;
}

static int test(struct pool *pool, struct arguments *arguments)
{
    if (!arguments->duration)
        arguments->duration = has_input(arguments) ? SECONDS_FOR_INPUT * PAV_SECOND : PAV_SECOND;
    bool ran = run_trials(pool, arguments, false);
    if (*results->function && !has_input(arguments))
        ran |= run_trials(pool, arguments, true);
    for (unsigned i = 0; i < results->n_breaches; i++)
        print_line("%s: breach: %s", arguments->topic, results->breaches[i]);
    if (results->n_breaches > 0)
        return EXIT_FAILED;
    if (ran)
        print_line("%s: this %s keeps the contract", arguments->topic, kind_name(results->kind));
    else
        print_line("%s: no breach, but it was not put to the test, as it did not run, or gave no "
                   "event or finding; give it what it needs with --set, -i or a command",
                   arguments->topic);
    return ran ? EXIT_FINE : EXIT_MISTAKE;
}

int main(int argc, char **argv)
{
    path_set_program(argv[0]);
    command_raise_file_limit();
    results =
        mmap(NULL, sizeof *results, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct pool pool = {0};
    struct arguments arguments;
    int status = EXIT_MISTAKE;
    g_autoptr(GError) error = NULL;
    if (results != MAP_FAILED && arguments_parse(&pool, argc, argv, &arguments, &error) &&
        arguments.task == TASK_TEST_PLUGIN)
        status = test(&pool, &arguments);
    else
        say(PAV_LOG_ERROR, "%s", error ? error->message : "run this as pavcore --test-plugin FILE");
    pool_clear(&pool);
    return status;
}
