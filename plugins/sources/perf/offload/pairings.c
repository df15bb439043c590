/* Decides which pairs are made in the kernel. */
#include "common/probes/probe.h"
#include "view.h"

static void free_pairing(void *pairing)
{
    demand_clear(&((struct pairing *)pairing)->demand);
    g_free(pairing);
}

void taken_free(struct taken *taken)
{
    g_ptr_array_unref(taken->pairings);
    g_free(taken);
}

struct pairing *pairing_at(const struct site *site, uint8_t query)
{
    FOR_EACH (struct pairing, pairing, site->begins)
        if (pairing->taken->number == query)
            return pairing;
    return NULL;
}

static bool is_system_call(const struct pairing *pairing)
{
    return pairing->begin->kind == SITE_ENTRY &&
           pairing->end->number == pairing->begin->number + FIRST_EXIT_SITE &&
           pairing->shortcut->n_keys == 1;
}

/* At its return instruction, a function's stack is again as it was on entry. */
static bool is_function_call(const struct pairing *pairing)
{
    const char *begin = pairing->begin->event->name, *end = pairing->end->event->name;
    return pairing->end->probe && g_str_has_prefix(begin, PROBE_ENTRY_PREFIX) &&
           g_str_has_prefix(end, PROBE_RETURN_PREFIX) && !pairing->end->probe->on_return &&
           pairing->shortcut->begin_keys[pairing->shortcut->n_keys - 1] ==
               (uint32_t)pav_event_field(pairing->begin->event, "sp");
}

static bool have_same_labels(const GPtrArray *left, const GPtrArray *right)
{
    bool are_same = left && right ? left->len == right->len : left == right;
    for (guint i = 0; are_same && left && i < left->len; i++)
        are_same = g_str_equal(left->pdata[i], right->pdata[i]);
    return are_same;
}

static const GPtrArray *labels_of(const struct view *view, uint32_t field)
{
    const struct tracepoint_field *own = view_own_field(view, field);
    return own ? own->labels : NULL;
}

/* In a pid namespace, a number in the record may be a host's id, and its counterpart not. */
static const char *obstacle_in_keys(const struct pairing *pairing)
{
    struct view begin = view_of_site(pairing->begin), end = view_of_site(pairing->end);
    bool has_thread = false;
    for (uint32_t i = 0; i < pairing->shortcut->n_keys; i++) {
        uint32_t left = pairing->shortcut->begin_keys[i], right = pairing->shortcut->end_keys[i];
        if (!view_has_word(&begin, left) || !view_has_word(&end, right) ||
            !have_same_labels(labels_of(&begin, left), labels_of(&end, right)) ||
            !view_number_type(&begin, left).n_bits != !view_number_type(&end, right).n_bits)
            return "the kernel cannot compare its keys";
        has_thread |= begin.event->fields[left]->role == PAV_ROLE_TID &&
                      end.event->fields[right]->role == PAV_ROLE_TID;
    }
    return has_thread && pav_event_field(begin.event, "goroutine") < 0
               ? NULL
               : "it may end in another thread";
}

/* NULL if there is none. */
static const char *obstacle_in(const struct pairing *pairing, bool has_stacks)
{
    static const char *const replace_thread[] = {"execve", "execveat", "exit", "exit_group", NULL};
    const struct site *begin = pairing->begin, *end = pairing->end;
    if (begin == end)
        return "one event is both of its ends";
    if ((begin->probe && begin->probe->is_sifted) || (end->probe && end->probe->is_sifted))
        return "a call may go on in another function";
    if (begin->kind == SITE_ENTRY &&
        g_strv_contains(replace_thread, begin->event->name + strlen(SYSCALL_ENTRY_PREFIX)))
        return "the call ends its program";
    if (end->fixed_size > MAX_END_SIZE)
        return "its end has too many fields";
    if (has_stacks && !is_system_call(pairing) && !is_function_call(pairing))
        return "its stack is another by the time that it ends";
    return obstacle_in_keys(pairing);
}

static struct site *site_of(const struct offload *offload, const struct pav_event *event)
{
    return g_hash_table_lookup(offload->found, event);
}

static const char *obstacle_in_query(const struct offload *offload, const struct pav_query *query)
{
    for (uint32_t i = 0; i < query->n_inputs; i++) {
        const struct pav_query_input *input = query->inputs[i];
        if (!site_of(offload, input->event))
            return "one of its events has no BPF program";
        if (input->condition || input->limit)
            return "it has a condition for the beginnings";
    }
    return offload->taken->len + 1 == MAX_TAKEN ? "there are too many such rules" : NULL;
}

static void add_pairing(struct offload *offload, struct taken *taken,
                        const struct pav_query_input *input)
{
    struct pairing pairing = {taken, site_of(offload, input->event), site_of(offload, input->end),
                              input->shortcut};
    const char *why = !input->shortcut ? "its calls may nest, or are needed before they end"
                                       : obstacle_in_query(offload, taken->query);
    why = why ? why : obstacle_in(&pairing, input->flags & PAV_INPUT_STACKS);
    if (why) {
        pav_log(offload->plan->self, PAV_LOG_PLAN, "%s: paired by pavcore for %s: %s",
                input->event->name, taken->query->name, why);
        return;
    }
    struct pairing *added = g_memdup2(&pairing, sizeof pairing);
    g_ptr_array_add(taken->pairings, added);
    g_ptr_array_add(added->begin->begins, added);
    g_ptr_array_add(added->end->ends, added);
}

static void lay_out_table(struct taken *taken)
{
    taken->is_by_thread = true;
    FOR_EACH (const struct pairing, pairing, taken->pairings) {
        const struct pav_shortcut *shortcut = pairing->shortcut;
        taken->is_by_thread &=
            is_system_call(pairing) || (taken->pairings->len == 1 && shortcut->n_keys == 1);
        taken->n_key_words = MAX(taken->n_key_words, 1 + shortcut->n_keys);
        taken->max_open = shortcut->max_open;
        uint32_t spare = pairing->begin->capacity > pairing->begin->fixed_size
                             ? MAX_COMPARED
                             : WORD + sizeof(struct suffix);
        taken->value_size =
            MAX(taken->value_size, sizeof(struct pair_prefix) + pairing->begin->capacity + spare);
    }
    taken->n_key_words = taken->is_by_thread ? 1 : taken->n_key_words;
}

static bool is_paired(const struct site *site, const struct taken *taken)
{
    FOR_EACH (const struct pairing, pairing, site->ends)
        if (pairing->taken == taken)
            return true;
    return pairing_at(site, taken->number);
}

bool pairings_take(struct offload *offload, const struct pav_query *query)
{
    struct taken *taken = g_new(struct taken, 1);
    *taken = (struct taken){query, offload->taken->len + 1,
                            g_ptr_array_new_with_free_func(free_pairing)};
    for (uint32_t i = 0; i < query->n_inputs; i++) {
        const struct pav_query_input *input = query->inputs[i];
        taken->has_stacks |= (input->flags & PAV_INPUT_STACKS) != 0;
        if (input->end && site_of(offload, input->event))
            add_pairing(offload, taken, input);
    }
    if (taken->pairings->len == 0) {
        taken_free(taken);
        return false;
    }
    lay_out_table(taken);
    for (uint32_t i = 0; i < query->n_inputs; i++) {
        struct site *site = site_of(offload, query->inputs[i]->event);
        if (g_ptr_array_find(site->taken, taken, NULL))
            continue;
        g_ptr_array_add(site->taken, taken);
        if (!is_paired(site, taken))
            g_ptr_array_add(site->relays, taken);
    }
    g_ptr_array_add(offload->taken, taken);
    offload->plan->self->host->take(offload->plan->self, query, true);
    return true;
}
