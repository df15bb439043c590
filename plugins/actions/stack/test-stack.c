#include "framed.h"

static const struct outcome *run_rule(const char *rule)
{
    write_file("p.yaml", "actions: [{plugin: stack, repeats: 1, interval: 1h}]\n");
    const struct outcome *outcome = run_pavcore(FRAMED, "-c", "p.yaml", "-r", rule);
    assert_status(outcome, 0);
    return outcome;
}

static const char *without_clock(const struct outcome *outcome)
{
    g_autoptr(GRegex) clock = g_regex_new("\\d{4}-\\d\\d-\\d\\d [\\d:.]{12}  ", 0, 0, NULL);
    return keep(g_regex_replace(clock, outcome->out, -1, 0, "", 0, NULL));
}

static void test_tree_and_repeats(void)
{
    const struct outcome *outcome = run_rule("call.n >= 0 : Print CallStack");
    g_assert_cmpstr(without_clock(outcome), ==,
                    "[0.000000 s] rule-1  call.n >= 0 : Print CallStack\n"
                    "  call.n = 0\n"
                    "  ├─ app!walk a.c:41\n"
                    "  └─ libc.so.6!0x27249\n\n"
                    "[0.098000 s] rule-1  call.n >= 0 : Print CallStack\n"
                    "  call.n = 98\n"
                    "  ├─ app!rare\\x1b a.h:3 (inlined)\n"
                    "  ├─ app!walk a.c:41 (2 times)\n"
                    "  └─ (the outer frames are missing)\n"
                    "     a note\n\n"
                    "[0.099000 s] rule-1  call.n >= 0 : Print CallStack\n"
                    "  call.n = 99\n"
                    "  └─ (the stack was lost)\n\n"
                    "… 97 more from rule-1 on call in walk\n\n");
    g_assert_cmpint(int_at(outcome->stats, "actions", "stack", "counters", "printed"), ==, 3);
    g_assert_cmpint(int_at(outcome->stats, "actions", "stack", "counters", "suppressed"), ==, 97);
}

static void test_audit(void)
{
    const struct outcome *outcome = run_rule("call.n >= 98 : stack");
    g_assert_cmpstr(stack_of(finding_at(outcome, 0)), ==, "rare\033 < walk < walk");
    g_assert_true(json_object_get_boolean_member(finding_at(outcome, 1), "stack_lost"));
}

static void test_window_has_stack_of_its_extreme(void)
{
    assert_contains(run_rule("max(call.n, 99ms) == 98 : stack")->out, "app!rare");
}

static void test_oneline(void)
{
    static const char *const actions[] = {"stack", "alert, stack"};
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        const char *rule = format("call.n > 96 : %s", actions[i]);
        g_assert_cmpstr(without_clock(run_pavcore(FRAMED, "--oneline", "-r", rule)), ==,
                        "[0.097000 s] rule-1  call.n = 97  "
                        "stack=\"walk (a.c:41) < libc.so.6+0x27249\"\n"
                        "[0.098000 s] rule-1  call.n = 98  "
                        "stack=\"rare\\x1b (a.h:3) < walk (a.c:41) < walk (a.c:41)\"\n"
                        "[0.099000 s] rule-1  call.n = 99  stack=[lost]\n");
    }
}

static void test_stack_as_key(void)
{
    static const char *const actions[] = {"alert", "stack", "alert, stack"};
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        const struct outcome *outcome =
            run_rule(format("count(call, all) > 1 by stack : %s", actions[i]));
        const char *frame = strstr(outcome->out, "app!walk a.c:41\n");
        g_assert_nonnull(frame);
        assert_lacks(frame + 1, "app!walk");
        assert_lacks(outcome->out, "stack=");
        g_assert_true(g_str_has_prefix(stack_of(finding_at(outcome, 0)), "walk"));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/stack/tree-and-repeats", test_tree_and_repeats);
    add_test("/stack/audit", test_audit);
    add_test("/stack/window-has-stack-of-its-extreme", test_window_has_stack_of_its_extreme);
    add_test("/stack/oneline", test_oneline);
    add_test("/stack/stack-as-key", test_stack_as_key);
    return g_test_run();
}
