#include "base/allocator.h"
#include "base/message.h"
#include "base/paths.h"
#include "base/privilege.h"
#include "describe.h"
#include "graph/outputs.h"
#include "host.h"
#include "load/crash.h"
#include "plan/planner.h"
#include "run/engine.h"
#include "target/command.h"
#include "target/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* If one were closed, the next file opened would take its number, and findings would go into it. */
static void occupy_standard_descriptors(void)
{
    int fd;
    while ((fd = open("/", O_RDONLY | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    close(fd);
}

static int use_graph(struct reloader *reloader, GError **error)
{
    struct graph *graph = reloader->graph;
    const struct arguments *arguments = reloader->arguments;
    if (arguments->task == TASK_LIST_EVENTS) {
        const char *glob = arguments->topic ? arguments->topic : "*";
        if (!plan_listing(graph, arguments->recordings, glob, error))
            return EXIT_MISTAKE;
        describe_events(graph, glob);
        return EXIT_FINE;
    }
    if (!plan_run(graph, arguments->recordings, arguments->task == TASK_CHECK, error))
        return EXIT_MISTAKE;
    if (arguments->stats_path &&
        !graph_claim_output(graph, "--stats", arguments->stats_path, 0, error)) {
        prefix_error(error, "--stats", NULL);
        return EXIT_MISTAKE;
    }
    if (arguments->task == TASK_RUN)
        return engine_run(reloader);
    describe_plan(graph);
    return EXIT_FINE;
}

/* The checker is a program of its own, since it has to outlive the plugins that it breaks. */
static int test_plugin(struct pool *pool, char **argv, GError **error)
{
    const char *checker = pool_format(pool, "%s/test-plugin", path_of_plugins(pool));
    argv[0] = (char *)pool_format(pool, "%s/pavcore", path_of_own_folder());
    execv(checker, argv);
    set_error(error, checker, "cannot run it: %s; install the package pavcore-dev",
              g_strerror(errno));
    return EXIT_FAILED;
}

static int perform(struct pool *pool, int argc, char **argv, GError **error)
{
    struct arguments arguments;
    if (!privilege_check(error) || !arguments_parse(pool, argc, argv, &arguments, error))
        return EXIT_MISTAKE;
    struct loader *loader = loader_new(pool, arguments.plugin_folders, error);
    if (!loader)
        return EXIT_MISTAKE;

    switch (arguments.task) {
    case TASK_HELP:
        arguments_print_help();
        return EXIT_FINE;
    case TASK_VERSION:
        printf("pavcore %s (plugin ABI %d)\n", PAVCORE_VERSION, PAV_ABI_VERSION);
        return EXIT_FINE;
    case TASK_LIST_PLUGINS:
        describe_plugins(loader);
        return EXIT_FINE;
    case TASK_HELP_PLUGIN:
        return describe_plugin(loader, arguments.topic, error) ? EXIT_FINE : EXIT_MISTAKE;
    case TASK_TEST_PLUGIN:
        return test_plugin(pool, argv, error);
    default:
        break;
    }
    struct graph *graph =
        graph_new(pool_inner(pool), arguments.pipeline, loader, &host, target_new(pool));
    graph->run.flags |= arguments.oneline ? PAV_RUN_ONELINE : 0;
    struct reloader reloader;
    reloader_init(&reloader, pool, graph, &arguments);
    int status = use_graph(&reloader, error);
    graph_destroy(graph);
    reloader_clear(&reloader);
    return status;
}

int main(int argc, char **argv)
{
    occupy_standard_descriptors();
    command_raise_file_limit();
    crash_prepare();
    signals_prepare();
    allocator_prepare();

    struct pool pool = {0};
    g_autoptr(GError) error = NULL;
    int status = perform(&pool, argc, argv, &error);
    if (status == EXIT_FINE && fflush(stdout) != 0) {
        set_error(&error, NULL, "cannot write to standard output: %s", g_strerror(errno));
        status = EXIT_FAILED;
    }
    if (error)
        say(PAV_LOG_ERROR, "%s", error->message);
    pool_clear(&pool);
    return status;
}
