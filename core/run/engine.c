#include "run/engine.h"

#include "base/message.h"
#include "graph/counters.h"
#include "graph/instance.h"
#include "output/output.h"
#include "plan/checks.h"
#include "run/queue.h"
#include "run/sources.h"
#include "run/stream.h"
#include "run/summary.h"
#include "target/signals.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

static bool start_all(const GPtrArray *instances, GError **error)
{
    FOR_EACH (struct instance, instance, instances)
        if (!instance->tentative &&
            !instance_check(instance, instance_call(instance, start), error))
            return false;
    return true;
}

static void start_threads(struct graph *graph)
{
    FOR_EACH (struct action, action, graph->actions)
        queue_start(action);
    sources_run(graph);
}

static void start_the_clock(struct graph *graph)
{
    graph->run.origin = pav_now();
    graph->run.origin_unix = g_get_real_time() * PAV_MICROSECOND;
    graph->origin_fixed = true;
}

static bool start(struct graph *graph, GError **error)
{
    graph->planned = true;
    if (graph->run.flags & PAV_RUN_LIVE)
        start_the_clock(graph);
    if (!target_start(graph->target, error))
        return false;
    target_describe(graph->target, &graph->run);
    if (!start_all(graph->actions, error) || !start_all(graph->detectors, error) ||
        !start_all(graph->sources, error))
        return false;
    /* A command has done nothing yet, so its times need not include the setting up. */
    if (graph->run.target == PAV_TARGET_COMMAND)
        start_the_clock(graph);
    start_threads(graph);
    return graph->run.target != PAV_TARGET_COMMAND ||
           command_release(&graph->target->command, error);
}

/* Returns whether the target ended by itself. */
static bool wait_for_the_end(struct reloader *reloader)
{
    struct graph *graph = reloader->graph;
    int64_t duration = reloader->arguments->duration;
    int64_t start_time = pav_now(), deadline = duration > 0 ? start_time + duration : INT64_MAX;
    struct pollfd waits[] = {{.fd = graph->run.stop_fd, .events = POLLIN},
                             {.fd = signals_open_child_events(), .events = POLLIN}};
    struct progress progress = {0};
    bool ended = false;
    while (!graph->stopping && !(ended = target_has_ended(graph->target))) {
        if (atomic_exchange(&graph->hung_up, false))
            reload(reloader);
        reloader_tidy(reloader);
        summary_show_progress(graph, &progress, pav_now() - start_time);
        int64_t left = deadline - pav_now();
        if (left <= 0)
            graph_stop(graph, "--duration is over");
        poll(waits, G_N_ELEMENTS(waits),
             (int)MIN(MAX(left, 0) / PAV_MILLISECOND + 1, target_look_interval(graph->target)));
        struct signalfd_siginfo ignored;
        (void)!read(waits[1].fd, &ignored, sizeof ignored);
    }
    close(waits[1].fd);
    wipe_progress();
    return ended;
}

static void finish_consumers(struct graph *graph)
{
    if (graph->began)
        stream_finish(graph);
    FOR_EACH (struct action, action, graph->actions)
        queue_close(action);
    FOR_EACH (struct action, action, graph->actions)
        queue_join(action);
}

/* A missing field is a mistake, found late. An event that never came may just not have happened. */
static bool check_late_names(const struct graph *graph)
{
    bool fine = true;
    FOR_EACH (const struct input, input, graph->inputs) {
        g_autoptr(GError) error = NULL;
        if (!check_input(input, &error)) {
            say(input_problem(input) ? PAV_LOG_ERROR : PAV_LOG_WARNING, "%s", error->message);
            fine &= !input_problem(input);
        }
    }
    return fine;
}

static void stop_on_signal(void *graph, const char *reason)
{
    graph_stop(graph, reason);
}

static void note_hang_up(void *graph)
{
    ((struct graph *)graph)->reopenings++;
    ((struct graph *)graph)->hung_up = true;
}

static int run(struct reloader *reloader, int stats)
{
    struct graph *graph = reloader->graph;
    const struct arguments *arguments = reloader->arguments;
    int64_t start_time = pav_now();
    g_autoptr(GError) error = NULL;
    graph->began = start(graph, &error);
    if (!graph->began) {
        say(PAV_LOG_ERROR, "%s", error->message);
        graph->failed = true;
    } else if (has_live_target(graph) && graph->run.target != PAV_TARGET_COMMAND) {
        say(PAV_LOG_NOTE, "watching; Ctrl-C ends the run and leaves the target running");
    }
    struct signal_listener listener = {stop_on_signal, note_hang_up, graph};
    pthread_t watcher = signals_watch(&listener);
    bool ended_by_itself = graph->began && wait_for_the_end(reloader);

    /* Sources go first: some have to say goodbye to a target that still runs. But a wrapper leaves
     * its results only as it ends. */
    struct command *command = &graph->target->command;
    if (command->pid && command->wrapped && (!ended_by_itself || signals_interrupted()))
        command_end(command);
    sources_finish(graph);
    ended_by_itself &= !signals_interrupted(); /* Ctrl-C reaches the command too. */
    if (command->pid && !ended_by_itself)
        command_end(command);
    finish_consumers(graph);
    reloader_finish(reloader);
    signals_unwatch(watcher);

    bool names_fine = !graph->began || check_late_names(graph);
    int command_status = ended_by_itself ? command->status : 0;
    if (stats >= 0 && !summary_write_stats(graph, stats)) {
        say(PAV_LOG_ERROR, "%s: cannot write it: %s", arguments->stats_path, g_strerror(errno));
        graph->failed = true;
    }
    if (graph->began)
        summary_print(graph, pav_now() - start_time, command_status);
    if (!names_fine || graph->failed)
        return names_fine ? EXIT_FAILED : EXIT_MISTAKE;
    if (command_status)
        return command_status;
    return arguments->fail_on_findings && counters_add_up(graph).found > 0 ? EXIT_FINDINGS
                                                                           : EXIT_FINE;
}

/* Returns -1 after saying why. */
static int open_stats(const char *path)
{
    g_autoptr(GError) error = NULL;
    int fd = output_open(path, 0, &error);
    if (fd < 0)
        say(PAV_LOG_ERROR, "--stats: %s", error->message);
    else if (fd != STDOUT_FILENO)
        (void)!ftruncate(fd, 0); /* A pipe or a device has nothing to empty. */
    return fd;
}

int engine_run(struct reloader *reloader)
{
    const struct graph *graph = reloader->graph;
    const struct arguments *arguments = reloader->arguments;
    if (arguments->fail_on_findings && graph->detectors->len == 0)
        say(PAV_LOG_WARNING, "--fail checks nothing, as there is no rule or detector");
    signals_block();
    int stats = arguments->stats_path ? open_stats(arguments->stats_path) : -1;
    if (arguments->stats_path && stats < 0)
        return EXIT_FAILED;
    int status = run(reloader, stats);
    if (stats > STDOUT_FILENO)
        close(stats);
    return status;
}
