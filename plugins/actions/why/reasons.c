#include "reasons.h"

#include <inttypes.h>

#include "explanation.h"

enum { MAX_GROUPS = 1000, TABLE_ROWS = 20 };

struct group {
    char *detector, *reason;
    uint64_t count, unshown;
    int64_t total, longest, longest_shown;
};

struct reasons {
    GPtrArray *groups;
    GHashTable *by_key;
};

static void group_free(void *pointer)
{
    struct group *group = pointer;
    g_free(group->detector);
    g_free(group->reason);
    g_free(group);
}

struct reasons *reasons_new(void)
{
    struct reasons reasons = {g_ptr_array_new_with_free_func(group_free),
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return g_memdup2(&reasons, sizeof reasons);
}

void reasons_free(struct reasons *reasons)
{
    if (!reasons)
        return;
    g_hash_table_unref(reasons->by_key);
    g_ptr_array_unref(reasons->groups);
    g_free(reasons);
}

static struct group *find_group(struct reasons *reasons, const char *detector, const char *reason)
{
    static const char others[] = "for other reasons";
    g_autofree char *key = g_strjoin("\n", detector, reason, NULL);
    struct group *group = g_hash_table_lookup(reasons->by_key, key);
    if (group)
        return group;
    if (reasons->groups->len >= MAX_GROUPS && reason != others)
        return find_group(reasons, detector, others);
    group = g_new(struct group, 1);
    *group = (struct group){g_strdup(detector), g_strdup(reason)};
    g_ptr_array_add(reasons->groups, group);
    g_hash_table_insert(reasons->by_key, g_steal_pointer(&key), group);
    return group;
}

bool reasons_add(struct reasons *reasons, const char *detector, const char *reason,
                 int64_t duration, int64_t burst)
{
    struct group *group = find_group(reasons, detector, reason);
    bool is_shown =
        burst == 0 || group->count < (uint64_t)burst || duration / 2 >= group->longest_shown;
    group->count++;
    group->unshown += !is_shown;
    group->total += MIN(duration, INT64_MAX - group->total);
    group->longest = MAX(group->longest, duration);
    group->longest_shown = is_shown ? MAX(group->longest_shown, duration) : group->longest_shown;
    return is_shown;
}

void reasons_put_news(struct reasons *reasons, struct printout *printout)
{
    size_t length = printout->text->len;
    for (guint i = 0; i < reasons->groups->len; i++) {
        struct group *group = reasons->groups->pdata[i];
        if (group->unshown == 0)
            continue;
        printout_printf(printout, STYLE_STRONG, "… %" PRIu64 " more", group->unshown);
        printout_printf(printout, STYLE_FAINT, " from %s, %" PRIu64 " in all: ", group->detector,
                        group->count);
        printout_put(printout, STYLE_PLAIN, group->reason);
        printout_end_line(printout);
        group->unshown = 0;
    }
    if (printout->text->len > length)
        printout_end_line(printout);
}

static int compare_totals(const void *one, const void *other)
{
    const struct group *a = *(struct group *const *)one, *b = *(struct group *const *)other;
    return (a->total < b->total) - (a->total > b->total);
}

static void put_row(struct printout *printout, const struct group *group, bool names_detector)
{
    g_autofree char *mean = describe_duration(group->total / (int64_t)group->count);
    g_autofree char *longest = describe_duration(group->longest);
    printout_printf(printout, STYLE_STRONG, "  %6" PRIu64 " %s", group->count,
                    group->count == 1 ? "call " : "calls");
    printout_printf(printout, STYLE_PLAIN, "  %s", group->reason);
    if (group->count > 1)
        printout_printf(printout, STYLE_FAINT, " (%s on average, %s at most", mean, longest);
    else
        printout_printf(printout, STYLE_FAINT, " (%s", longest);
    printout_printf(printout, STYLE_FAINT, "%s%s)", names_detector ? "; " : "",
                    names_detector ? group->detector : "");
    printout_end_line(printout);
}

void reasons_put_table(const struct reasons *reasons, struct printout *printout)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    bool has_repeats = false, has_several_detectors = false;
    for (guint i = 0; i < reasons->groups->len; i++) {
        struct group *group = reasons->groups->pdata[i], *first = reasons->groups->pdata[0];
        has_repeats |= group->count > 1;
        has_several_detectors |= strcmp(group->detector, first->detector) != 0;
        g_ptr_array_add(groups, group);
    }
    if (!has_repeats)
        return;
    g_ptr_array_sort(groups, compare_totals);
    printout_put(printout, STYLE_STRONG, "Why calls were slow");
    printout_end_line(printout);
    uint64_t unlisted = 0;
    for (guint i = 0; i < groups->len; i++) {
        if (i < TABLE_ROWS)
            put_row(printout, groups->pdata[i], has_several_detectors);
        else
            unlisted += ((const struct group *)groups->pdata[i])->count;
    }
    if (unlisted > 0) {
        printout_printf(printout, STYLE_FAINT, "  %6" PRIu64 " more, for rarer reasons", unlisted);
        printout_end_line(printout);
    }
    printout_end_line(printout);
}
