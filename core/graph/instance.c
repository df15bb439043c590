#include "graph/instance.h"

#include "base/message.h"
#include "config/options.h"
#include "load/crash.h"

static bool read_options(struct instance *instance, GError **error)
{
    static const char *const core_keys[] = {
        [PAV_SOURCE] = "plugin name description enabled",
        [PAV_DETECTOR] =
            "plugin name description enabled event field where by rule actions severity for",
        [PAV_ACTION] = "plugin name description enabled events findings overflow",
    };
    struct pool *pool = instance->graph->pool;
    const struct plugin *plugin = instance->plugin;
    GPtrArray *known = option_names(pool, plugin);
    g_ptr_array_extend(known, word_list(pool, core_keys[plugin->api.kind]), NULL, NULL);
    if (!node_expect_keys(pool, instance->keys, known,
                          pool_format(pool, "the %s %s", plugin->name, kind_name(plugin->api.kind)),
                          error))
        return false;

    FOR_EACH (const struct pav_option, option, plugin->options) {
        GArray *values = option_read(pool, option, node_get(instance->keys, option->name), error);
        if (!values)
            return false;
        if (values->len == 0 && (option->flags & PAV_OPTION_REQUIRED) &&
            option->type != PAV_OPTION_FILES) {
            instance_error(
                instance, NULL, error,
                "it needs the key \"%s\" (%s); give it in the pipeline, or with --set %s.%s=...",
                option->name, option->help ? option->help : option_type_name(option->type),
                instance->self.name, option->name);
            return false;
        }
        g_hash_table_insert(instance->options, (void *)option->name, values);
    }
    return true;
}

static struct instance *allocate(struct pool *pool, uint32_t kind)
{
    if (kind == PAV_SOURCE) {
        struct source *source = pool_new(pool, struct source, 1);
        *source = (struct source){.files = pool_list(pool), .horizon = INT64_MIN};
        return &source->instance;
    }
    if (kind == PAV_ACTION)
        return &pool_new(pool, struct action, 1)->instance;
    struct detector *detector = pool_new(pool, struct detector, 1);
    *detector = (struct detector){.actions = pool_list(pool), .action_names = pool_list(pool)};
    return &detector->instance;
}

struct instance *instance_new(struct graph *graph, const struct plugin *plugin, const char *name,
                              const struct node *keys, GError **error)
{
    static const char *const no_keys[] = {NULL};
    struct pool *pool = graph->pool;
    struct instance *instance = allocate(pool, plugin->api.kind);
    *instance = (struct instance){
        .self = {.size = sizeof instance->self,
                 .host = graph->host,
                 .run = &graph->run,
                 .name = name,
                 .keys = no_keys},
        .graph = graph,
        .plugin = plugin,
        .keys = keys,
        .origin = name,
        .options = pool_table_by_name(pool),
        .counters = pool_adopt(pool, g_ptr_array_new_with_free_func(g_free),
                               (GDestroyNotify)g_ptr_array_unref),
        .declared = pool_list(pool),
        .plan_notes = pool_list(pool),
        .consumers = pool_list(pool),
        .inputs = pool_list(pool),
        .providers = pool_list(pool),
        .watermark = INT64_MIN,
    };
    if (!read_options(instance, error))
        return NULL;
    instance->self.state = instance->state = g_malloc0(plugin->api.state_size);
    GPtrArray *lists[] = {NULL, graph->sources, graph->detectors, graph->actions};
    g_ptr_array_add(lists[plugin->api.kind], instance);
    g_hash_table_insert(graph->instances_by_name, (void *)name, instance);
    return instance;
}

void instance_destroy(struct instance *instance)
{
    if (instance->created)
        instance_tell(instance, destroy);
    instance->created = false;
    g_clear_pointer(&instance->state, g_free);
    g_clear_pointer(&instance->failure, g_free);
    FOR_EACH (char, note, instance->plan_notes)
        g_free(note);
    g_ptr_array_set_size(instance->plan_notes, 0);
    pool_clear(&instance->buffers);
}

void detector_set_keys(struct detector *detector, struct keys *keys)
{
    detector->by = keys;
    detector->instance.self.by = keys->text;
    detector->instance.self.keys = keys->names;
}

const struct plugin *instance_enter(struct instance *instance)
{
    /* Only detectors are asked whether they are busy; the stream's lock guards that. */
    if (instance_kind(instance) == PAV_DETECTOR)
        instance->in_callback = true;
    return crash_blame(instance->plugin);
}

int32_t instance_leave(struct instance *instance, const struct plugin *outer, int32_t status)
{
    if (instance_kind(instance) == PAV_DETECTOR)
        instance->in_callback = false;
    crash_blame(outer);
    return MAX(status, PAV_ERROR);
}

static const char *place_of_key(const struct instance *instance, const char *key)
{
    const struct node *node = key ? node_get(instance->keys, key) : NULL;
    return (node ? node : instance->keys)->place;
}

void instance_error(const struct instance *instance, const char *key, GError **error,
                    const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    set_error(error, place_of_key(instance, key), "%s: %s", instance->origin, text);
}

char *instance_take_reason(struct instance *instance)
{
    LOCK_SCOPE(&instance->graph->notes_lock);
    return g_steal_pointer(&instance->failure);
}

bool instance_check(struct instance *instance, int32_t status, GError **error)
{
    if (status != PAV_ERROR)
        return true;
    g_autofree char *reason = instance_take_reason(instance);
    /* Once it runs, a failure is no longer the fault of a line in the pipeline. */
    const char *place = instance->failure_place;
    if (!place && !instance->graph->planned)
        place = place_of_key(instance, NULL);
    set_error(error, place, "%s: %s", instance->origin,
              reason ? reason : "the plugin failed, and gave no reason");
    return false;
}

void instance_supervise(struct instance *instance, int32_t status)
{
    g_autoptr(GError) error = NULL;
    if (instance_check(instance, status, &error))
        return;
    say(PAV_LOG_ERROR, "%s", error->message);
    struct graph *graph = instance->graph;
    instance->retired = true;
    graph->failed = true;

    /* To stop would end the command too, which a closed pipe or a full disk is no reason for. */
    bool worth_going_on = graph->run.target == PAV_TARGET_COMMAND;
    g_autoptr(GPtrArray) instances = graph_instances(graph);
    FOR_EACH (const struct instance, other, instances)
        worth_going_on |= as_action(other) && !other->retired;
    if (instance_kind(instance) != PAV_ACTION || !worth_going_on)
        graph_stop(graph, NULL);
}

void host_stop(struct pav_instance *self, const char *reason)
{
    struct instance *instance = instance_of(self);
    if (instance->plugin->api.flags & PAV_PLUGIN_IMMEDIATE)
        instance->graph->cut = true;
    graph_stop(instance->graph, reason);
}

void host_fail(struct pav_instance *self, const char *option, const char *message)
{
    struct instance *instance = instance_of(self);
    LOCK_SCOPE(&instance->graph->notes_lock);
    g_free(instance->failure);
    instance->failure = g_strdup(message);
    instance->failure_place = option ? place_of_key(instance, option) : NULL;
}

void host_log(struct pav_instance *self, uint32_t level, const char *message)
{
    struct instance *instance = instance_of(self);
    struct graph *graph = instance->graph;
    LOCK_SCOPE(&graph->notes_lock);
    if (level == PAV_LOG_PLAN)
        g_ptr_array_add(instance->plan_notes, g_strdup(message));
    else if (level == PAV_LOG_SUMMARY)
        g_ptr_array_add(graph->summary, g_strdup_printf("%s: %s", self->name, message));
    else
        say(level, "%s: %s", self->name, message);
    if ((level == PAV_LOG_NOTE || level == PAV_LOG_SUMMARY) &&
        instance_kind(instance) != PAV_ACTION)
        keep_message(level, "%s: %s", self->name, message);
    if (level == PAV_LOG_ERROR)
        graph->failed = true;
}

const struct pav_value *host_option(struct pav_instance *self, const char *name, uint32_t index)
{
    GArray *values = g_hash_table_lookup(instance_of(self)->options, name);
    return values && index < values->len ? &g_array_index(values, struct pav_value, index) : NULL;
}

int32_t host_next_process(struct pav_instance *self)
{
    struct instance *instance = instance_of(self);
    return target_next_process(instance->graph->target, &instance->processes_given);
}

void host_keep_process(struct pav_instance *self, int32_t pid)
{
    const struct graph *graph = instance_of(self)->graph;
    if (graph->pausing)
        target_keep_process(graph->target, pid);
}

void host_set_environment(struct pav_instance *self, const char *name, const char *value)
{
    target_set_environment(instance_of(self)->graph->target, name, value);
}

void host_wrap_command(struct pav_instance *self, const char *const *words)
{
    struct target *target = instance_of(self)->graph->target;
    if (target->kind == PAV_TARGET_COMMAND && !target->command.pid)
        command_wrap(&target->command, target->pool, words);
}
