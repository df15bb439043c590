#include "common/output/repeats.h"

#include "common/output/finding.h"
#include "common/output/hash.h"

#include <inttypes.h>

/* For each detector. Findings that would start a further group share one. */
enum { MOST_GROUPS = 1000 };

struct group {
    uint64_t hash;
    char *label;
    double credit;
    int64_t credited; /* When. */
    uint64_t held;
    uint64_t last_held; /* Its place among all the findings that were held. */
    guint *siblings;    /* How many groups its detector has. */
};

struct repeats {
    double burst;
    int64_t interval;
    uint64_t n_held;
    GHashTable *groups;   /* By hash. */
    GHashTable *n_groups; /* By detector. */
};

static void group_free(void *data)
{
    struct group *group = data;
    (*group->siblings)--;
    g_free(group->label);
    g_free(group);
}

struct repeats *repeats_new(int64_t burst, int64_t interval)
{
    struct repeats *repeats = g_new0(struct repeats, 1);
    repeats->burst = (double)burst;
    repeats->interval = interval;
    repeats->groups = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, group_free);
    repeats->n_groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return repeats;
}

void repeats_free(struct repeats *repeats)
{
    if (!repeats)
        return;
    g_hash_table_unref(repeats->groups);
    g_hash_table_unref(repeats->n_groups);
    g_free(repeats);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, text ? strlen(text) : 0);
}

static uint64_t hash_finding(const struct pav_finding *finding, const struct pav_frames *stack)
{
    const struct pav_value *key = &finding->key;
    uint64_t hash = hash_text(hash_text(0, finding->detector), finding->event);
    if (key->kind != PAV_NONE)
        hash = pav_is_string(key) ? hash_bytes(hash, key->as.text, key->length)
                                  : hash_number(hash, key->as.u);
    for (uint64_t i = 0; stack && i < stack->count; i++) {
        const struct pav_frame *frame = stack->frames[i];
        hash = hash_text(hash, frame->function ? frame->function : frame->module);
        hash = hash_number(hash, frame->function ? frame->line : frame->address);
    }
    return hash;
}

/* Enough to tell the group from the others, which the runtime's own frames seldom do. */
static char *describe(const struct pav_finding *finding, const struct pav_frames *stack)
{
    enum { MOST_FUNCTIONS = 3 };
    GString *label = g_string_new(finding->detector);
    if (finding->event)
        g_string_append_printf(label, " on %s", finding->event);
    g_autofree char *keys = finding_describe_keys(finding);
    if (keys)
        g_string_append_printf(label, " for %s", keys);
    for (uint64_t i = 0, named = 0; stack && i < stack->count && named < MOST_FUNCTIONS; i++) {
        const struct pav_frame *frame = stack->frames[i];
        if (frame->function && *frame->function != '_' && !(frame->flags & PAV_FRAME_KERNEL))
            g_string_append_printf(label, "%s%s", named++ ? " < " : " in ", frame->function);
    }
    return g_string_free(label, FALSE);
}

static guint *count_of_groups(struct repeats *repeats, const char *detector)
{
    guint *count = g_hash_table_lookup(repeats->n_groups, detector);
    if (!count) {
        count = g_new0(guint, 1);
        g_hash_table_insert(repeats->n_groups, g_strdup(detector), count);
    }
    return count;
}

static struct group *find_group(struct repeats *repeats, const struct pav_finding *finding,
                                const struct pav_frames *stack, int64_t now)
{
    uint64_t hash = hash_finding(finding, stack);
    struct group *group = g_hash_table_lookup(repeats->groups, &hash);
    if (group)
        return group;
    guint *siblings = count_of_groups(repeats, finding->detector);
    bool crowded = *siblings >= MOST_GROUPS;
    if (crowded) {
        hash = hash_text(0, finding->detector);
        group = g_hash_table_lookup(repeats->groups, &hash);
        if (group)
            return group;
    }
    group = g_new(struct group, 1);
    *group = (struct group){
        .hash = hash,
        .label = crowded ? g_strdup(finding->detector) : describe(finding, stack),
        .credit = repeats->burst,
        .credited = now,
        .siblings = siblings,
    };
    (*siblings)++;
    g_hash_table_insert(repeats->groups, &group->hash, group);
    return group;
}

static void add_credit(const struct repeats *repeats, struct group *group, int64_t now)
{
    double earned = (double)(now - group->credited) / (double)repeats->interval;
    group->credit = MIN(group->credit + earned, repeats->burst);
    group->credited = now;
}

bool repeats_admit(struct repeats *repeats, const struct pav_finding *finding,
                   const struct pav_frames *stack, int64_t now)
{
    struct group *group = find_group(repeats, finding, stack, now);
    add_credit(repeats, group, now);
    if (group->credit >= 1) {
        group->credit--;
        return true;
    }
    group->held++;
    group->last_held = repeats->n_held++;
    return false;
}

static int compare_most_held_first(const void *left, const void *right)
{
    const struct group *a = left;
    const struct group *b = right;
    if (a->held != b->held)
        return a->held > b->held ? -1 : 1;
    return (a->last_held > b->last_held) - (a->last_held < b->last_held);
}

void repeats_put_counts(struct repeats *repeats, struct printout *printout, int64_t now)
{
    g_autoptr(GList) groups =
        g_list_sort(g_hash_table_get_values(repeats->groups), compare_most_held_first);
    for (GList *link = groups; link; link = link->next) {
        struct group *group = link->data;
        if (group->held > 0) {
            printout_printf(printout, STYLE_STRONG, "… %" PRIu64 " more", group->held);
            printout_printf(printout, STYLE_FAINT, " from %s", group->label);
            printout_end_line(printout);
        }
        group->held = 0;
        add_credit(repeats, group, now);
        if (group->credit == repeats->burst)
            g_hash_table_remove(repeats->groups, &group->hash);
    }
}
