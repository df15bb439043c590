#include "harness.h"

static const struct outcome *run_rule(const char *rule)
{
    assert_status(run_program("install", "-D", workload("libframed.so"), "plugins/framed.so"), 0);
    write_file("p.yaml", "sources: [{plugin: framed}]\n"
                         "actions: [{plugin: stack, repeats: 1, interval: 1h}]\n");
    const struct outcome *outcome =
        run_pavcore("--plugin-dir", "plugins", "-c", "p.yaml", "-r", rule);
    assert_status(outcome, 0);
    return outcome;
}

static void test_tree_and_repeats(void)
{
    const struct outcome *outcome = run_rule("call.n >= 0 : Print CallStack");
    g_assert_cmpstr(outcome->out, ==,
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

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/stack/tree-and-repeats", test_tree_and_repeats);
    add_test("/stack/audit", test_audit);
    add_test("/stack/window-has-stack-of-its-extreme", test_window_has_stack_of_its_extreme);
    return g_test_run();
}
