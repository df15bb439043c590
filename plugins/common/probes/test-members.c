/* The members of structures behind a function's arguments. */
#include "test-helpers.h"

static void test_types(void)
{
    static const char *const expected[][2] = {
        {"request->id", "-1 2 -"},           {"arg0->size", "4096 10 -"},
        {"request.share", "0.75 0 -"},       {"request->ratio", "2.5 0 -"},
        {"request->urgent", "1 0 -"},        {"request->level", "-3 0 -"},
        {"request->wide", "4294967296 0 -"}, {"request->code", "404 0 -"},
        {"request->local.port", "80 0 -"},   {"request->local.host", "near  -"},
        {"request->grid[1][2]", "6 0 -"},    {"request[0].id", "-1 2 -"},
    };
    if (!need_root())
        return;
    g_autoptr(GString) rule = g_string_new("func:serve show ");
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        g_string_append_printf(rule, "%s%s", i ? ", " : "", expected[i][0]);
    const struct outcome *outcome = watch(rule->str, "members");
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_column(outcome, expected[i][0], expected[i][1]);
}

static void test_behind_null(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch("func:serve show request->path, request->peer->host, "
                                          "request->next->next->id, request->next->id",
                                          "members");
    assert_column(outcome, "request->path", "/index - -");
    assert_column(outcome, "request->peer->host", "far - -");
    assert_column(outcome, "request->next->id", "2 - -");
    assert_column(outcome, "request->next->next->id", "- - -");
    g_assert_cmpuint(
        count_findings(watch("func:serve where request->peer->port < 1000", "members")), ==, 1);
}

static void test_in_every_clause(void)
{
    if (!need_root())
        return;
    assert_column(watch("func:serve.request->size>1KiB", "members"), "request->size", "4096");
    assert_column(watch("latency(func:serve) where request->id == 2 show request->size", "members"),
                  "request->size", "10");
    assert_column(watch("count(func:serve, all) where request->id < 0 by request->path", "members"),
                  "request->path", "/index");
    g_assert_cmpstr(all_at(watch("sum(func:serve.request->size, all)", "members"), "value"), ==,
                    "4106");
}

static void test_str(void)
{
    if (need_root())
        assert_column(watch("func:serve show str(request->path, 3)", "members"),
                      "str(request->path, 3)", "/in - -");
}

static void test_only_for_the_rule_that_asks(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = run_pavcore(
        "-r", "func:serve", "-r", "func:serve where request->id == 7 show request->path", "--",
        workload("members"));
    assert_column(outcome, "request->path", "- - -");
}

static void test_refusals(void)
{
    static const char *const expected[][2] = {
        {"request->sise", "request has no member `sise`; did you mean `size`?"},
        {"request->local", "name one of its members"},
        {"request->id->x", "is no structure"},
        {"request->grid[x]", "an index is a number"},
        {"weight", "floating-point registers"},
    };
    if (!need_root())
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        const struct outcome *outcome = run_pavcore(
            "-r", format("func:serve show %s", expected[i][0]), "--", workload("members"));
        assert_status(outcome, 2);
        assert_contains(outcome->err, expected[i][1]);
    }
}

static void test_layout_in_another_file(void)
{
    if (!need_root() || !need_program("cc"))
        return;
    write_file("user.c", "struct box; void pass(struct box *box) {}\n");
    write_file("main.c",
               "struct box { long pad; int bits : 3, more : 9; }; void pass(struct box *);\n"
               "int main(void) { struct box box = {1, 2, -200}; pass(&box); }\n");
    assert_shell("cc -gdwarf-4 user.c main.c -o opaque");
    assert_column(run_pavcore("-r", "func:pass show box->more", "--", "./opaque"), "box->more",
                  "-200");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/members/types", test_types);
    add_test("/members/behind-null", test_behind_null);
    add_test("/members/in-every-clause", test_in_every_clause);
    add_test("/members/str", test_str);
    add_test("/members/only-for-the-rule-that-asks", test_only_for_the_rule_that_asks);
    add_test("/members/refusals", test_refusals);
    add_test("/members/layout-in-another-file", test_layout_in_another_file);
    return g_test_run();
}
