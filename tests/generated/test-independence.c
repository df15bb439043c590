/* A rule's findings are the same alone, beside others, with any actions and at any batch size. */
#include "choices.h"

enum { N_RULES = 24 };

static const char *make_value(void)
{
    return pick("numbers.noise", "numbers.n", "numbers.noise * 2 - n",
                "latency(numbers, numbers, noise) / 1ms", "latency(numbers, numbers, noise).n");
}

static const char *make_aggregate(const char *length)
{
    if (below(2))
        return format("%s(numbers%s, %s)", pick("count", "count", "rate"),
                      pick("", "", " where noise > 700"), length);
    return format("%s(%s, %s)", pick("sum", "mean", "max", "p90", "hist"), make_value(), length);
}

static const char *make_subject(void)
{
    const char *length = pick("7ms", "70ms", "70ms", "all");
    switch (below(8)) {
    case 0:
        return make_value();
    case 1:
        return format("%s / count(numbers, %s)", make_aggregate(length), length);
    case 2:
        return "count(pending(numbers, numbers, noise), all)";
    case 3:
        return "max(count(numbers where noise < 300, 7ms), 70ms)";
    default:
        return make_aggregate(length);
    }
}

static const char *make_rule(void)
{
    if (below(12) == 0)
        return format("pending(numbers, numbers, noise) > %dms", below(300));
    const char *subject = make_subject();
    const char *test =
        pick("", "> 0", "> 5", "> 30", ">= 500", "< 1", "< 50", "!= 7",
             "isAnomaly iid-spike(history=5)", "isAnomaly threshold(value=3, consecutive=2)");
    if (g_str_has_prefix(subject, "max(count"))
        return format("%s %s", subject, test);
    return format("%s %s %s %s", subject, test,
                  pick("", "", "where n < 300", "where parity == even or not noise > 200"),
                  pick("", "", "by parity", "by parity, noise"));
}

/* The findings of one rule, without what belongs to its name and its actions. */
static const char *findings_of(const struct outcome *outcome, const char *name)
{
    GString *text = g_string_new(NULL);
    assert_status(outcome, 0);
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *finding = finding_at(outcome, i);
        if (strcmp(text_at(finding, "detector"), name) != 0)
            continue;
        g_autofree char *fields = json_to_string(member_at(finding, ARGS("fields")), FALSE);
        g_string_append_printf(text, "%.9f %s\n", double_at(finding, "time"), fields);
    }
    return keep(g_string_free(text, FALSE));
}

static const struct outcome *run_rules(const char *const *rules, int count, int batch, bool acts)
{
    GString *pipeline = g_string_new(NULL);
    g_string_printf(pipeline, "sources: [{plugin: numbers, count: 730, batch: %d}]\nrules:\n",
                    batch);
    for (int i = 0; i < count; i++)
        g_string_append_printf(pipeline, "  - '%s : %s'\n", rules[i],
                               acts ? pick("alert", "chart", "stack", "top(rows=2)") : "alert");
    return run_pipeline(keep(g_string_free(pipeline, FALSE)));
}

static void test_independence(void)
{
    for (int trial = 0; trial < trials(1); trial++) {
        const char *rules[N_RULES];
        for (int i = 0; i < N_RULES; i++)
            rules[i] = make_rule();
        const struct outcome *together[] = {run_rules(rules, N_RULES, 1024, false),
                                            run_rules(rules, N_RULES, 1, true),
                                            run_rules(rules, N_RULES, 2 + below(200), true)};
        int n_firing = 0;
        for (int i = 0; i < N_RULES; i++) {
            g_test_message("%s", rules[i]);
            const char *alone = findings_of(run_rules(&rules[i], 1, 1024, false), "rule-1");
            n_firing += *alone != '\0';
            for (size_t j = 0; j < G_N_ELEMENTS(together); j++)
                g_assert_cmpstr(findings_of(together[j], format("rule-%d", i + 1)), ==, alone);
        }
        g_assert_cmpint(n_firing, >, N_RULES / 4);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/generated/independence", test_independence);
    return g_test_run();
}
