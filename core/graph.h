/* A wired pipeline. plan/ builds it, and run/ sends events through it.
 *
 * An instance provides events and has inputs. A binding joins an event to an input that it matches,
 * and a link holds all of the bindings from one instance to another. Once sources run, `lock`
 * guards all of this except where a member says otherwise. */
#pragma once

#include "config/pipeline.h"
#include "config/rule.h"
#include "plan/loader.h"

#include <stdatomic.h>

/* Holds a GMutex until the end of the block. */
#define LOCK_SCOPE(mutex) G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(mutex)

struct graph {
    struct pool *pool;
    struct pipeline *pipeline;
    struct loader *loader;
    struct target *target;
    struct pav_run run;

    GPtrArray *sources;
    GPtrArray *detectors;
    GPtrArray *actions;
    GPtrArray *inputs;
    GPtrArray *events;
    GHashTable *instances_by_name;

    bool wiring;     /* All subscriptions are in, so events are bound as they are declared. */
    bool planned;    /* From the first `start` on. */
    bool census;     /* Nobody subscribes to anything, so every event is delivered to be counted. */
    bool row_by_row; /* Someone needs a detector's events in order with another provider's. */

    GMutex lock;
    GCond turn_changed;
    bool origin_fixed;
    GPtrArray *reported; /* Findings that wait for the end of the batch, to go out in time order. */
    bool cut;            /* An immediate action has stopped the run. */

    /* Not under `lock`. */
    GMutex notes_lock; /* For counters, failures and these two. */
    GPtrArray *summary;
    char *stop_reason;
    atomic_bool began; /* Everything has started, the command too. */
    atomic_bool stopping;
    atomic_bool failed;
    atomic_uint sources_running;
};

struct instance {
    struct pav_instance self; /* First, so that the services can cast. */
    struct graph *graph;
    const struct plugin *plugin;
    const struct node *keys;
    GHashTable *options; /* Name to GArray of values. */
    void *state;
    const char *origin; /* How messages introduce it. */
    char *failure;      /* What the plugin last gave to host->fail, */
    const char *failure_place;
    GPtrArray *counters;
    GPtrArray *plan_notes;
    bool implied; /* No entry declares it. */
    bool created, in_callback;
    atomic_bool retired;

    /* As a provider. */
    GPtrArray *consumers; /* struct link */
    int64_t watermark;    /* No later row will be older. */
    bool ended;

    /* As a consumer. */
    GPtrArray *inputs;
    GPtrArray *providers; /* struct link */

    /* Sources. */
    GPtrArray *files;
    bool tentative;  /* Made only to be asked, and nothing has come of that. */
    bool merged;     /* Takes turns with the other merged sources, in time order. */
    int64_t horizon; /* The time of its next row, as far as is known. */
    bool has_origin;
    int64_t origin_time, origin_unix;
    guint processes_given;
    GThread *thread;

    /* Detectors. */
    const char *rule;
    const char *description;
    const char *severity;
    GPtrArray *where;
    unsigned depth;          /* How many calls of rule functions lead to it. */
    GPtrArray *actions;      /* Those that it names, then those that take all findings. */
    GPtrArray *action_names; /* Those that it names, then NULL. */
    struct groups *groups;
    struct delivery *delivery;

    /* Actions; for a detector, what its actions need. */
    bool needs_stacks;
    uint32_t needs_history;
    bool takes_all_findings;
    bool waits;
    struct queue *queue;

    /* Read by other threads. */
    uint64_t seen, lost, findings, dropped;
};

struct want {
    const char *field;
    uint32_t role;
    uint32_t flags;
};

struct input {
    struct instance *owner;
    uint32_t number;
    uint32_t flags;
    const char *text;
    struct subject subject;
    const struct reading *reading; /* The one that proved right. */
    GPtrArray *wants;
    GPtrArray *required; /* struct condition */
    const char *const *request;
    struct instance *function; /* The only provider, if the subject is a call. */
    bool searched;
    bool expected; /* A provider has said that it may come later. */
    bool warned_of_problem, warned_of_slip;
    guint events_tried;
    GPtrArray *bindings;
    const char *problem; /* Why an event of the right name did not fit. */
    const char *hint;    /* What a source said in declining. */
    struct history *history;
};

struct event {
    struct pav_event public; /* First, likewise. */
    struct instance *provider;
    const char *const *aliases;
    GPtrArray *bindings;
    struct demand *demand;
    bool final; /* Its provider relies on the demand. */
    uint64_t seen;
    struct occurrences *occurrences;
};

struct binding {
    struct input *input;
    struct event *event;
    GArray *columns; /* The field for each column, or -1; the subject's is first. */
    int32_t by;
    GArray *tests; /* Those of `where`, then the required ones. */
    guint n_where;
    bool *named; /* For each field: whether the subject, a test or `by` names it. */
};

struct link {
    struct instance *provider;
    struct instance *consumer;
    GPtrArray *bindings;
};

struct graph *graph_new(struct pool *pool, struct pipeline *pipeline, struct loader *loader);
/* Destroys the instances. The memory is the pool's. */
void graph_destroy(struct graph *graph);
/* A new list of those that take part in the run: sources, then detectors, then actions. */
GPtrArray *graph_instances(const struct graph *graph);
/* Asks the sources to stop. `reason` may be NULL. From any thread. */
void graph_stop(struct graph *graph, const char *reason);

static inline struct instance *instance_of(struct pav_instance *self)
{
    return (struct instance *)self;
}

static inline uint32_t instance_kind(const struct instance *instance)
{
    return instance->plugin->api.kind;
}

/* The key of its owner's entry that names it. */
static inline const char *input_key(const struct input *input)
{
    return instance_kind(input->owner) == PAV_ACTION ? "events" : "event";
}

static inline bool input_has_stacks(const struct input *input)
{
    return (input->flags & PAV_INPUT_STACKS) ||
           ((input->flags & PAV_INPUT_MAIN) && input->owner->needs_stacks);
}

static inline bool input_has_history(const struct input *input)
{
    return (input->flags & PAV_INPUT_MAIN) && input->owner->needs_history > 0;
}
