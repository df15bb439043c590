/* A wired pipeline. plan/ builds it, and run/ sends events through it.
 *
 * An instance provides events and has inputs. A binding joins an event to an input that it matches,
 * and a link holds all of the bindings from one instance to another. Once sources run, `lock`
 * guards all of this except where a member says otherwise. */
#pragma once

#include "config/pipeline.h"
#include "load/loader.h"
#include "query/rule.h"
#include "query/subject.h"
#include "target/target.h"

#include <stdatomic.h>

struct totals {
    uint64_t seen, lost, found;
};

struct graph {
    struct pool *pool;
    struct pipeline *pipeline;
    struct loader *loader;
    const struct pav_host *host;
    struct target *target; /* Borrowed, for the services that tell sources of it. */
    struct claims *claims;
    struct pav_run run;

    /* A reload replaces these, and the pool and the pipeline, while it holds both locks. */
    GPtrArray *sources;
    GPtrArray *detectors;
    GPtrArray *actions;
    GPtrArray *inputs;
    GPtrArray *events;
    GPtrArray *events_by_id; /* With NULL for the ids that are no longer in use. */
    GHashTable *instances_by_name;
    GHashTable *event_names;
    struct mentions *mentions;

    bool wiring;     /* All subscriptions are in, so events are bound as they are declared. */
    bool planned;    /* From the first `start` on. */
    bool census;     /* Nobody subscribes to anything, so every event is delivered to be counted. */
    bool row_by_row; /* Someone needs a detector's events in order with another provider's. */

    GMutex lock;
    GCond turn_changed;
    bool origin_fixed;
    bool is_aligned;
    int64_t clock_step;  /* By how much the system's clock has been set forward during the run. */
    GPtrArray *reported; /* Findings that wait for the end of the batch, to go out in time order. */
    guint n_derived;     /* How many of them are about the events of detectors. */
    bool cut;            /* An immediate action has stopped the run. */

    /* The main thread's: what the instances that reloads have removed had counted. */
    struct totals earlier;
    GHashTable *earlier_events; /* Name to uint64_t. */

    /* Not under `lock`. */
    GMutex notes_lock; /* For counters, failures and these two. */
    GPtrArray *summary;
    char *stop_reason;
    atomic_bool began; /* Everything has started, the command too. */
    atomic_bool stopping;
    atomic_bool pausing; /* The sources are being stopped, but not the run. */
    atomic_bool hung_up; /* A reload is due. */
    atomic_bool failed;
    atomic_uint sources_running;
    atomic_uint reopenings; /* How often the actions have been asked to reopen their files. */
};

/* What sources, detectors and actions have in common. It is the first member of each. */
struct instance {
    struct pav_instance self; /* First, so that the services can cast. */
    struct graph *graph;
    const struct plugin *plugin;
    const struct node *keys;
    GHashTable *options; /* Name to GArray of values. */
    void *state;
    struct pool buffers; /* For its part in the stream. The plan outlives it, and these do not. */
    const char *origin;  /* How messages introduce it. */
    char *failure;       /* What the plugin last gave to host->fail, */
    const char *failure_place;
    GPtrArray *counters;
    GPtrArray *plan_notes;
    bool implied;   /* No entry declares it. */
    bool tentative; /* Made only to be asked, and nothing has come of that. */
    bool created, prepared, in_callback;
    atomic_bool retired;
    guint processes_given;

    /* As a provider. */
    GPtrArray *declared;  /* Its events, as the plugin knows them. */
    GPtrArray *consumers; /* struct link */
    int64_t watermark;    /* No later row will be older. */
    bool ended;
    struct dispatcher *dispatcher;
    uint64_t lost; /* Read by other threads, like the counts below. */

    /* As a consumer. */
    GPtrArray *inputs;
    GPtrArray *providers; /* struct link */
    bool needs_stacks;    /* For a detector: what its actions need. */
    uint32_t needs_history;
    bool needs_whole_history; /* If not, a source may send a sample of the rows below the limit. */
    const struct pav_query *query;
    const struct instance *taken_by; /* The source that has taken its query, or NULL. */
};

struct source {
    struct instance instance;
    GPtrArray *files;
    bool merged;     /* Takes turns with the other merged sources, in time order. */
    int64_t horizon; /* The time of its next row, as far as is known. */
    bool has_origin;
    int64_t origin_time, origin_unix;
    int32_t utc_offset; /* If it is `dated`. */
    bool dated;
    bool has_begun;
    int64_t shift; /* From its own times to the axis. */
    GThread *thread;
    atomic_size_t n_stacks; /* Those that rows still hold. */
    uint64_t seen;
};

struct detector {
    struct instance instance;
    const char *rule;
    const char *description;
    const char *severity;

    /* Its clauses; each may be NULL. */
    struct span subject; /* Where that was typed. */
    const struct syntax *test;
    const struct syntax *where;
    struct keys *by;
    GPtrArray *shown;
    int64_t hold; /* The duration after `for`. */

    /* If a rule function made it. */
    const struct input *caller;
    unsigned depth; /* How many calls lead to it. */
    bool exclusive; /* A part of the caller's rule went into it, so no other rule may use it. */

    GPtrArray *actions;      /* In the order in which they are given a finding. */
    GPtrArray *action_names; /* Those that it names, then NULL. */
    bool is_measured;        /* One of the actions takes measurements. */
    struct episodes *episodes;
    struct groups *groups;
    struct groups *history_groups; /* Apart, so that an action cannot make it forget a key. */
    struct delivery *delivery;
    uint64_t findings;
};

struct action {
    struct instance instance;
    const char *use; /* If a rule gave it options: NAME(key=value), as typed. */
    bool is_model;   /* Such an action starts out as this one. */
    bool takes_all_findings;
    bool waits;
    bool unsettled; /* It is owed a call of `settle`. */
    bool follows_annotator;
    int64_t hold_limit;        /* 0 for the default. */
    struct result *annotating; /* These two belong to its thread. */
    GHashTable *held;
    struct queue *queue;
    uint64_t dropped;
};

struct want {
    const char *field;
    uint32_t role;
    uint32_t flags;
    bool is_comparand; /* In place of a field: what host->compare compares the subject with. */
};

struct input {
    struct instance *owner;
    uint32_t number;
    uint32_t flags;
    const char *text;
    struct span place; /* The part of a rule that stands for it. */
    struct subject subject;
    const struct reading *reading; /* The one that proved right. */
    GPtrArray *wants;
    const struct syntax *required, *compared; /* Together they are its limit. */
    const char *const *request;
    const struct input *predecessor; /* The same input before a reload. */
    struct instance *function;       /* The only provider, if the subject is a call. */
    bool passed_where_on;            /* To that function. */
    bool searched;
    bool expected; /* A provider has said that it may come later. */
    bool warned_of_problem, warned_of_test;
    guint events_tried;
    GPtrArray *bindings;
    const char *problem;        /* Why an event of the right name did not fit. */
    const char *hint;           /* What a source said in declining. */
    GHashTable *optional_names; /* As in struct scope. */

    struct history *history;
    uint64_t n_numbers, n_texts; /* Of its subject, if that has to be a number. */
    uint64_t n_partial;          /* The windows that were kept from it. */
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

/* How many of a binding's rows are in one of its event's filters. */
enum admission { ADMITTED_NONE, ADMITTED_ABOVE_LIMIT, ADMITTED_ALL };

struct binding {
    struct input *input;
    struct event *event;
    bool accepted; /* By the consumer. */

    /* The event as the consumer sees it: with a further field for each expression in `computed`. */
    const struct pav_event *view;
    GPtrArray *computed;
    int32_t subject; /* A field of the view, or -1. */
    int32_t keys[PAV_MAX_KEYS];
    uint32_t n_keys;
    const char *key_names[PAV_MAX_KEYS + 1];
    GPtrArray *shown_names; /* Ends with NULL. */

    /* Each of these expressions may be NULL. */
    GPtrArray *columns; /* The subject, and then the wants. */
    const struct pav_expression *where, *limit;
    const struct pav_expression *comparand; /* What host->compare compares the subject with. */
    const struct pav_expression *is_whole;  /* Enough of the window was observed for this input. */

    bool *named;       /* For each field of the event: whether the rule names it. */
    bool reads_stacks; /* As a key, or in a condition. */
    enum admission admitted_rows, admitted_stacks;
    const struct pav_event *end; /* From host->pair, */
    uint32_t pair_flags;         /* as are these. */
    const struct pav_shortcut *shortcut;
};

struct link {
    struct instance *provider;
    struct instance *consumer;
    GPtrArray *bindings;
};

struct graph *graph_new(struct pool *pool, struct pipeline *pipeline, struct loader *loader,
                        const struct pav_host *host, struct target *target);
/* Destroys the instances. The memory is the pool's. */
void graph_destroy(struct graph *graph);
/* A new list of those that take part in the run: sources, then detectors, then actions. */
GPtrArray *graph_instances(const struct graph *graph);
/* Asks the sources to stop. `reason` may be NULL. From any thread. */
void graph_stop(struct graph *graph, const char *reason);

/* NULL if there is none. */
static inline struct event *graph_event(const struct graph *graph, uint32_t id)
{
    return id < graph->events_by_id->len ? graph->events_by_id->pdata[id] : NULL;
}

void graph_set_event(struct graph *graph, uint32_t id, struct event *event);

static inline struct instance *instance_of(struct pav_instance *self)
{
    return (struct instance *)self;
}

static inline uint32_t instance_kind(const struct instance *instance)
{
    return instance->plugin->api.kind;
}

/* Each of these is NULL if the instance is NULL, or of another kind. */
static inline struct source *as_source(const struct instance *instance)
{
    return instance && instance_kind(instance) == PAV_SOURCE ? (struct source *)instance : NULL;
}

static inline struct detector *as_detector(const struct instance *instance)
{
    return instance && instance_kind(instance) == PAV_DETECTOR ? (struct detector *)instance : NULL;
}

static inline struct action *as_action(const struct instance *instance)
{
    return instance && instance_kind(instance) == PAV_ACTION ? (struct action *)instance : NULL;
}

/* The key of its owner's entry that names it. */
static inline const char *input_key(const struct input *input)
{
    return instance_kind(input->owner) == PAV_ACTION ? "events" : "event";
}

/* Why no event fitted it, or a name that none of its events has; else NULL. */
const char *input_problem(const struct input *input);
/* Its own `where`, and its detector's. */
const struct syntax *input_where(const struct input *input);

/* Whether the rows that fail its limit are kept from its owner. */
static inline bool input_applies_limit(const struct input *input)
{
    return !(input->flags & PAV_INPUT_BELOW_LIMIT);
}

static inline bool binding_has_stacks(const struct binding *binding)
{
    const struct input *input = binding->input;
    return binding->reads_stacks || (input->flags & PAV_INPUT_STACKS) ||
           ((input->flags & PAV_INPUT_MAIN) && input->owner->needs_stacks);
}

static inline bool binding_is_bystander(const struct binding *binding)
{
    return (binding->input->flags & PAV_INPUT_BYSTANDER) &&
           !(binding->event->public.flags & PAV_EVENT_METRIC);
}

static inline bool input_has_history(const struct input *input)
{
    return (input->flags & PAV_INPUT_MAIN) && input->owner->needs_history > 0;
}

static inline bool input_has_for(const struct input *input)
{
    return (input->flags & PAV_INPUT_MAIN) && (input->owner->self.flags & PAV_INSTANCE_FOR);
}

/* Whether its rows go to actions as measurements. */
static inline bool binding_is_measured(const struct binding *binding)
{
    const struct detector *detector = as_detector(binding->input->owner);
    return binding->view->window && (binding->input->flags & PAV_INPUT_MAIN) && detector &&
           detector->is_measured;
}

/* Whether the core itself follows its values, also those that fail its limit. */
static inline bool binding_is_followed(const struct binding *binding)
{
    return input_has_history(binding->input) || input_has_for(binding->input) ||
           binding_is_measured(binding);
}

static inline bool action_annotates(const struct action *action)
{
    uint32_t flags = action->instance.plugin->api.flags;
    return (flags & PAV_PLUGIN_ANNOTATES) && !(flags & PAV_PLUGIN_IMMEDIATE);
}
