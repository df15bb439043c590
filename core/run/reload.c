#include "run/reload.h"

#include "base/allocator.h"
#include "base/message.h"
#include "graph/counters.h"
#include "graph/instance.h"
#include "graph/outputs.h"
#include "plan/planner.h"
#include "plan/succession.h"
#include "run/episodes.h"
#include "run/findings.h"
#include "run/queue.h"
#include "run/sources.h"
#include "run/stream.h"

#include <unistd.h>

void reloader_init(struct reloader *reloader, struct pool *pool, struct graph *graph,
                   const struct arguments *arguments)
{
    *reloader = (struct reloader){.graph = graph,
                                  .arguments = arguments,
                                  .pool = pool,
                                  .digest = pipeline_digest(graph->pipeline),
                                  .old_actions = pool_list(pool),
                                  .old_sources = pool_list(pool)};
}

/* ---- What has been removed ------------------------------------------------------------------- */

static void tidy(struct reloader *reloader, bool waits)
{
    for (guint i = reloader->old_actions->len; i-- > 0;) {
        struct action *action = reloader->old_actions->pdata[i];
        if (waits || queue_has_finished(action)) {
            queue_join(action);
            instance_destroy(g_ptr_array_remove_index(reloader->old_actions, i));
        }
    }
    for (guint i = reloader->old_sources->len; i-- > 0;)
        if (((struct source *)reloader->old_sources->pdata[i])->n_stacks == 0)
            instance_destroy(g_ptr_array_remove_index(reloader->old_sources, i));
}

/* The threads of each new source use other heaps than the last one's did, and all would stay full.
 */
void reloader_tidy(struct reloader *reloader)
{
    guint n_before = reloader->old_sources->len;
    tidy(reloader, false);
    if (reloader->old_sources->len < n_before)
        allocator_trim();
}

void reloader_finish(struct reloader *reloader)
{
    tidy(reloader, true);
}

void reloader_clear(struct reloader *reloader)
{
    FOR_EACH (struct instance, source, reloader->old_sources)
        instance_destroy(source);
}

static void carry_over_counters(const struct instance *from, struct instance *to)
{
    FOR_EACH (const struct counter, counter, from->counters)
        pav_count(host_counter(&to->self, counter->name), counter->value);
}

/* Providers first, as at the end of a run. */
static void finish_detector(const struct succession *succession, struct instance *instance)
{
    struct detector *detector = as_detector(instance);
    if (!detector || instance->ended || g_hash_table_contains(succession->staying, instance))
        return;
    FOR_EACH (const struct link, link, instance->providers)
        finish_detector(succession, link->provider);
    struct instance *twin = g_hash_table_lookup(succession->renewed, instance);
    if (twin) {
        /* What it had open is lost in the gap, and it alone can say what that was. */
        struct pav_loss gap = {.size = sizeof gap, .time = pav_now()};
        instance_tell(instance, lost, &gap);
        carry_over_counters(instance, twin);
    } else {
        instance_supervise(instance, instance_call(instance, finish));
    }
    episodes_abandon(detector, pav_now());
    episodes_free(g_steal_pointer(&detector->episodes));
    instance->ended = true;
    findings_flush(instance->graph);
}

static void carry_over_source(struct graph *graph, const struct graph *next, struct source *old)
{
    struct source *source =
        as_source(g_hash_table_lookup(next->instances_by_name, old->instance.self.name));
    if (!source || source->instance.tentative) {
        graph->earlier.seen += old->seen;
        graph->earlier.lost += old->instance.lost;
        return;
    }
    pav_count(&source->seen, old->seen);
    pav_count(&source->instance.lost, old->instance.lost);
    carry_over_counters(&old->instance, &source->instance);
}

static void carry_over_counts(const struct succession *succession)
{
    struct graph *graph = succession->graph;
    FOR_EACH (struct source, source, graph->sources)
        carry_over_source(graph, succession->next, source);
    FOR_EACH (const struct detector, detector, graph->detectors) {
        if (!g_hash_table_contains(succession->staying, detector)) {
            graph->earlier.found += detector->findings;
            graph->earlier.lost += detector->instance.lost;
        }
    }
    FOR_EACH (const struct event, event, graph->events) {
        if (!as_source(event->provider) || event->seen == 0)
            continue;
        uint64_t *seen = g_hash_table_lookup(graph->earlier_events, event->public.name);
        if (!seen)
            g_hash_table_insert(graph->earlier_events, (void *)event->public.name,
                                seen = pool_new(graph->pool, uint64_t, 1));
        *seen += event->seen;
    }
}

/* ---- The swap -------------------------------------------------------------------------------- */

static void start_action(struct graph *graph, struct action *action)
{
    queue_start(action);
    FOR_EACH (struct detector, detector, graph->detectors)
        if (action->instance.plugin->api.resolved &&
            g_ptr_array_find(detector->actions, action, NULL))
            episodes_announce(detector, action, pav_now());
    queue_wake(action);
}

/* Returns the detectors that are to be destroyed, which may not be done with the stream locked. */
static GPtrArray *swap(struct reloader *reloader, const struct succession *succession)
{
    struct graph *graph = reloader->graph;
    LOCK_SCOPE(&graph->lock);
    GPtrArray *removed = g_ptr_array_new();
    FOR_EACH (struct instance, detector, graph->detectors) {
        finish_detector(succession, detector);
        if (!g_hash_table_contains(succession->staying, detector))
            g_ptr_array_add(removed, detector);
    }
    FOR_EACH (struct action, action, graph->actions) {
        if (!g_hash_table_contains(succession->staying, action)) {
            queue_close(action);
            g_ptr_array_add(reloader->old_actions, action);
        }
    }
    carry_over_counts(succession);
    succession_apply(succession);
    FOR_EACH (struct action, action, graph->actions)
        if (!g_hash_table_contains(succession->staying, action))
            start_action(graph, action);
    return removed;
}

static void count_gap(struct graph *graph, int64_t gap)
{
    FOR_EACH (struct instance, source, graph->sources) {
        if (source->tentative)
            continue;
        pav_count(host_counter(&source->self, "reloads"), 1);
        pav_count(host_counter(&source->self, "unwatched-ms"),
                  (gap + PAV_MILLISECOND - 1) / PAV_MILLISECOND);
        host_lose(&source->self, pav_now(), 0);
    }
}

static void go_on(struct reloader *reloader, const struct succession *succession, int64_t gap)
{
    g_autoptr(GPtrArray) removed = swap(reloader, succession);
    count_gap(reloader->graph, gap);
    sources_run(reloader->graph);
    reloader->graph->reopenings++; /* So that actions drop the old stacks that they have cached. */
    g_autoptr(GList) twins = g_hash_table_get_keys(succession->kept);
    for (const GList *twin = twins; twin; twin = twin->next)
        instance_destroy(twin->data);
    FOR_EACH (struct instance, detector, removed)
        instance_destroy(detector);
}

/* ---- Planning and starting ------------------------------------------------------------------- */

static void discard(struct graph *next)
{
    next->run.stop_fd = -1; /* It is the running graph's. */
    graph_destroy(next);
}

static bool start_new(const struct succession *succession, const GPtrArray *instances,
                      GError **error)
{
    FOR_EACH (struct instance, instance, instances)
        if (!instance->tentative && !g_hash_table_contains(succession->kept, instance) &&
            !instance_check(instance, instance_call(instance, start), error))
            return false;
    return true;
}

static struct graph *plan(const struct reloader *reloader, struct pool *pool,
                          struct pipeline *pipeline, GError **error)
{
    const struct graph *graph = reloader->graph;
    struct graph *next = graph_new(pool, pipeline, graph->loader, graph->host, graph->target);
    close(next->run.stop_fd);
    next->run = graph->run;
    next->run.flags |= PAV_RUN_RELOAD;
    const char *stats = reloader->arguments->stats_path;
    bool fine = plan_run(next, pool_list(pool), false, error) &&
                (!stats || graph_claim_output(next, "--stats", stats, 0, error));
    if (fine && *next->run.recordings)
        fine = refuse(error, NULL, "a source that reads files cannot join a live run");
    if (!fine)
        discard(next);
    next->planned = true;
    return fine ? next : NULL;
}

static void stop_sources(struct reloader *reloader)
{
    sources_pause(reloader->graph);
    g_ptr_array_extend(reloader->old_sources, reloader->graph->sources, NULL, NULL);
    reloader_tidy(reloader);
}

/* The sources are stopped as late as can be; `*stopped` is set to when, unless it is set already.
 */
static bool put_in(struct reloader *reloader, struct pool *pool, struct pipeline *pipeline,
                   int64_t *stopped, GError **error)
{
    struct graph *next = plan(reloader, pool, pipeline, error);
    if (!next)
        return false;
    struct succession succession;
    succession_plan(&succession, reloader->graph, next);
    bool fine = start_new(&succession, next->actions, error) &&
                start_new(&succession, next->detectors, error);
    if (fine && !*stopped) {
        *stopped = pav_now();
        stop_sources(reloader);
    }
    if (fine) {
        /* So that the children which were born meanwhile are watched too. */
        target_resume(next->target, &next->run);
        fine = start_new(&succession, next->sources, error);
    }
    if (fine)
        go_on(reloader, &succession, pav_now() - *stopped);
    else
        discard(next);
    succession_clear(&succession);
    return fine;
}

static void go_back(struct reloader *reloader, int64_t stopped)
{
    struct graph *graph = reloader->graph;
    struct pool *pool = pool_inner(reloader->pool);
    g_autoptr(GError) error = NULL;
    if (put_in(reloader, pool, graph->pipeline, &stopped, &error))
        return;
    say(PAV_LOG_ERROR, "cannot go back to the old rules: %s", error->message);
    graph->failed = true;
    graph_stop(graph, NULL);
}

/* ---- Reading the files ----------------------------------------------------------------------- */

/* A pipe gives its text only once. */
static bool can_reload(const struct graph *graph)
{
    FOR_EACH (const char, path, graph->pipeline->paths)
        if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return false;
    return graph->pipeline->paths->len > 0 && (graph->run.flags & PAV_RUN_LIVE);
}

static bool has_same_target(const struct pipeline *a, const struct pipeline *b)
{
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    node_put_identity(first, a->target);
    node_put_identity(second, b->target);
    return g_string_equal(first, second);
}

static bool check_change(const struct graph *graph, const struct pipeline *pipeline, GError **error)
{
    if (!has_same_target(pipeline, graph->pipeline))
        return refuse(error, pipeline->target ? pipeline->target->place : NULL,
                      "another target needs a restart");
    if (*graph->run.recordings)
        return refuse(error, NULL, "a run that reads files needs a restart");
    if (pipeline->entries->len == 0)
        return refuse(error, NULL, "the pipeline is empty");
    return true;
}

static void report(const struct graph *graph, int64_t gap)
{
    unsigned n_rules = 0, n_kept = 0;
    FOR_EACH (const struct instance, detector, graph->detectors) {
        n_rules += !detector->implied;
        n_kept += !detector->implied && detector->inputs->len > 0 &&
                  ((struct input *)detector->inputs->pdata[0])->predecessor;
    }
    char text[PAV_NUMBER_TEXT];
    struct pav_value length = pav_int(gap);
    say(PAV_LOG_NOTE, "reloaded: %u rule%s, of which %u unchanged; nothing was watched for %s",
        n_rules, n_rules == 1 ? "" : "s", n_kept, pav_number_format(&length, "ns", text));
}

void reload(struct reloader *reloader)
{
    struct graph *graph = reloader->graph;
    if (!can_reload(graph))
        return;
    struct pool *pool = pool_inner(reloader->pool);
    struct arguments fresh;
    g_autoptr(GError) error = NULL;
    bool fine =
        arguments_parse(pool, reloader->arguments->argc, reloader->arguments->argv, &fresh, &error);
    const char *digest = fine ? pipeline_digest(fresh.pipeline) : NULL;
    if (fine && strcmp(digest, reloader->digest) == 0 &&
        has_same_target(fresh.pipeline, graph->pipeline)) {
        pool_clear(pool);
        return;
    }
    int64_t stopped = 0;
    if (fine && check_change(graph, fresh.pipeline, &error)) {
        pipeline_keep_names(fresh.pipeline, graph->pipeline);
        if (put_in(reloader, pool, fresh.pipeline, &stopped, &error)) {
            reloader->digest = digest;
            report(graph, pav_now() - stopped);
            return;
        }
    }
    pool_clear(pool);
    if (stopped)
        go_back(reloader, stopped);
    say(PAV_LOG_WARNING, "cannot reload, so the old rules go on: %s", error->message);
    FOR_EACH (struct instance, source, graph->sources)
        pav_count(host_counter(&source->self, "bad-reloads"), 1);
}
