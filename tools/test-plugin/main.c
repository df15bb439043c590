/* Runs each trial in a process of its own, so that a crash or a hang is just one more breach. */
#include "checker.h"
#include "message.h"
#include "plan/planner.h"
#include "run/command.h"
#include "run/engine.h"
#include "run/signals.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_BREACHES = 64, BREACH_LENGTH = 512, PATIENCE_SECONDS = 10 };

/* Shared with the trials. */
static struct results {
    char breaches[MOST_BREACHES][BREACH_LENGTH];
    unsigned n_breaches;
    uint32_t kind;
    bool ran;
    uint64_t digest;
} * results;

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
static bool add_surroundings(struct pipeline *pipeline, const struct plugin *plugin, GError **error)
{
    static const char *const templates[] = {
        [PAV_SOURCE] =
            "{sources: [NAME], detectors: [{plugin: test-detector, actions: test-action}]}",
        [PAV_DETECTOR] = "{sources: [test-source], detectors: [{plugin: NAME, event: test, "
                         "actions: test-action}]}",
        [PAV_ACTION] = "{sources: [test-source], detectors: [{plugin: test-detector, actions: "
                       "NAME}], actions: [NAME]}",
    };
    g_autoptr(GString) text = g_string_new(templates[plugin->api.kind]);
    g_string_replace(text, "NAME", plugin->name, 0);
    if (plugin->api.row)
        g_string_replace(
            text, pool_format(pipeline->pool, "actions: [%s]", plugin->name),
            pool_format(pipeline->pool, "actions: [{plugin: %s, events: test}]", plugin->name), 0);
    const struct node *root =
        node_parse(pipeline->pool, "--test-plugin", text->str, text->len, false, error);
    return root && pipeline_add_document(pipeline, root, error);
}

static void try_plugin(struct pool *pool, struct arguments *arguments, uint32_t rows_per_batch)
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
    inspect_description(pool, &plugin);
    watch_callbacks(&plugin);

    struct loader loader = {.pool = pool, .plugins = pool_list(pool)};
    g_ptr_array_add(loader.plugins, &plugin);
    add_partners(&loader, rows_per_batch);
    struct graph *graph = graph_new(pool, arguments->pipeline, &loader);
    g_autoptr(GError) error = NULL;
    if (add_surroundings(arguments->pipeline, &plugin, &error) &&
        plan_run(graph, arguments->recordings, false, &error))
        results->ran = engine_run(graph, arguments) == EXIT_FINE;
    else
        say(PAV_LOG_ERROR, "%s", error->message);
    graph_destroy(graph);
    check_rows_released();
    results->digest = partners_digest();
}

static void run_trial(struct pool *pool, struct arguments *arguments, uint32_t rows_per_batch)
{
    pid_t pid = fork();
    if (pid == 0) {
        alarm(arguments->duration / PAV_SECOND + PATIENCE_SECONDS);
        (void)!freopen("/dev/null", "w", stdout);
        signals_prepare();
        try_plugin(pool, arguments, rows_per_batch);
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

static int test(struct pool *pool, struct arguments *arguments)
{
    arguments->duration = arguments->duration ? arguments->duration : PAV_SECOND;
    run_trial(pool, arguments, PAV_BATCH_ROWS);
    if (results->kind == PAV_DETECTOR && results->ran) {
        uint64_t digest = results->digest;
        run_trial(pool, arguments, 1);
        if (results->digest != digest)
            breach("its findings change with the size of the batches; keep state in self->state");
    }
    for (unsigned i = 0; i < results->n_breaches; i++)
        print_line("%s: breach: %s", arguments->topic, results->breaches[i]);
    if (results->n_breaches > 0)
        return EXIT_FAILED;
    if (results->ran)
        print_line("%s: this %s keeps the contract", arguments->topic, kind_name(results->kind));
    else
        print_line("%s: no breach, but it did not run to the end; give it what it needs with "
                   "--set, -i or a command",
                   arguments->topic);
    return results->ran ? EXIT_FINE : EXIT_MISTAKE;
}

int main(int argc, char **argv)
{
    command_raise_file_limit();
    results =
        mmap(NULL, sizeof *results, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct pool pool = {0};
    struct arguments arguments;
    int status = EXIT_MISTAKE;
    if (results != MAP_FAILED && arguments_parse(&pool, argc, argv, &arguments, NULL) &&
        arguments.task == TASK_TEST_PLUGIN)
        status = test(&pool, &arguments);
    else
        say(PAV_LOG_ERROR, "run this as pavcore --test-plugin FILE");
    pool_clear(&pool);
    return status;
}
