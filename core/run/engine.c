#include "run/engine.h"

#include "instance.h"
#include "message.h"
#include "plan/checks.h"
#include "plan/files.h"
#include "run/counters.h"
#include "run/queue.h"
#include "run/signals.h"
#include "run/stream.h"
#include "run/summary.h"
#include "run/target.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { LOOK_INTERVAL_MS = 50 };

static bool has_live_target(const struct graph *graph)
{
    return graph->run.target != PAV_TARGET_NONE && (graph->run.flags & PAV_RUN_LIVE);
}

static void *run_source(void *pointer)
{
    struct instance *source = pointer;
    struct graph *graph = source->graph;
    instance_supervise(source, instance_call(source, run));
    stream_end_source(source);
    if (--graph->sources_running == 0 && !has_live_target(graph))
        graph_stop(graph, NULL);
    return NULL;
}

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
    FOR_EACH (struct instance, action, graph->actions)
        queue_start(action);
    FOR_EACH (const struct instance, source, graph->sources)
        graph->sources_running += !source->tentative;
    FOR_EACH (struct instance, source, graph->sources)
        if (!source->tentative)
            source->thread = g_thread_new(source->plugin->name, run_source, source);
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
    if (!target_start(graph, error) || !start_all(graph->actions, error) ||
        !start_all(graph->detectors, error) || !start_all(graph->sources, error))
        return false;
    /* A command has done nothing yet, so its times need not include the setting up. */
    if (graph->run.target == PAV_TARGET_COMMAND)
        start_the_clock(graph);
    start_threads(graph);
    return graph->run.target != PAV_TARGET_COMMAND ||
           command_release(&graph->target->command, error);
}

/* Returns whether the target ended by itself. */
static bool wait_for_the_end(struct graph *graph, int64_t duration)
{
    int64_t start_time = pav_now(), deadline = duration > 0 ? start_time + duration : INT64_MAX;
    struct pollfd waits[] = {{.fd = graph->run.stop_fd, .events = POLLIN},
                             {.fd = signals_open_child_events(), .events = POLLIN}};
    struct progress progress = {0};
    bool ended = false;
    while (!graph->stopping && !(ended = target_has_ended(graph))) {
        summary_show_progress(graph, &progress, pav_now() - start_time);
        int64_t left = deadline - pav_now();
        if (left <= 0)
            graph_stop(graph, "--duration is over");
        poll(waits, G_N_ELEMENTS(waits),
             (int)MIN(MAX(left, 0) / PAV_MILLISECOND + 1, LOOK_INTERVAL_MS));
        struct signalfd_siginfo ignored;
        (void)!read(waits[1].fd, &ignored, sizeof ignored);
    }
    close(waits[1].fd);
    wipe_progress();
    return ended;
}

static void finish_sources(struct graph *graph)
{
    graph_stop(graph, NULL);
    FOR_EACH (struct instance, source, graph->sources)
        if (source->thread)
            g_thread_join(source->thread);
    FOR_EACH (struct instance, source, graph->sources)
        if (graph->began && !source->tentative)
            instance_supervise(source, instance_call(source, finish));
}

static void finish_consumers(struct graph *graph)
{
    if (graph->began)
        stream_finish(graph);
    FOR_EACH (struct instance, action, graph->actions)
        queue_close(action);
    FOR_EACH (struct instance, action, graph->actions)
        queue_join(action);
}

/* A missing field is a mistake, found late. An event that never came may just not have happened. */
static bool check_late_names(const struct graph *graph)
{
    bool fine = true;
    FOR_EACH (const struct input, input, graph->inputs) {
        g_autoptr(GError) error = NULL;
        if (!check_input(input, &error)) {
            say(input->problem ? PAV_LOG_ERROR : PAV_LOG_WARNING, "%s", error->message);
            fine &= !input->problem;
        }
    }
    return fine;
}

static int run(struct graph *graph, const struct arguments *arguments, FILE *stats)
{
    int64_t start_time = pav_now();
    g_autoptr(GError) error = NULL;
    graph->began = start(graph, &error);
    if (!graph->began) {
        say(PAV_LOG_ERROR, "%s", error->message);
        graph->failed = true;
    } else if (has_live_target(graph) && graph->run.target != PAV_TARGET_COMMAND) {
        say(PAV_LOG_NOTE, "watching; Ctrl-C ends the run and leaves the target running");
    }
    pthread_t watcher = signals_watch(graph);
    bool ended_by_itself = graph->began && wait_for_the_end(graph, arguments->duration);

    /* Sources go first: some have to say goodbye to a target that still runs. */
    finish_sources(graph);
    struct command *command = &graph->target->command;
    ended_by_itself &= !signals_interrupted(); /* Ctrl-C reaches the command too. */
    if (command->pid && !ended_by_itself)
        command_end(command);
    finish_consumers(graph);
    signals_unwatch(watcher);

    bool names_fine = !graph->began || check_late_names(graph);
    int command_status = ended_by_itself ? command->status : 0;
    if (stats && !summary_write_stats(graph, stats)) {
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

int engine_run(struct graph *graph, const struct arguments *arguments)
{
    const char *path = arguments->stats_path;
    if (path && graph_reads_file(graph, path)) {
        say(PAV_LOG_ERROR, "--stats: this run reads %s; write to another file", path);
        return EXIT_MISTAKE;
    }
    if (arguments->fail_on_findings && graph->detectors->len == 0)
        say(PAV_LOG_WARNING, "--fail checks nothing, as there is no rule or detector");
    FILE *stats = !path ? NULL : pav_is_standard_output(path) ? stdout : fopen(path, "we");
    if (path && !stats) {
        say(PAV_LOG_ERROR, "--stats: cannot write %s: %s", path, g_strerror(errno));
        return EXIT_FAILED;
    }
    signals_block();
    int status = run(graph, arguments, stats);
    if (stats && stats != stdout)
        fclose(stats);
    return status;
}
