/* Which plugin a word means when a bundled one and a third party's both claim it. */
#include "harness.h"

/* `traits` are namesake.c's macros, as in "NAME=top KIND=PAV_ACTION". */
static void compile(const char *path, const char *whose, const char *traits)
{
    GString *flags = g_string_new(NULL);
    g_auto(GStrv) words = g_strsplit(traits, " ", -1);
    for (char **word = words; *word; word++) {
        g_auto(GStrv) pair = g_strsplit(*word, "=", 2);
        const char *quote = g_str_equal(pair[0], "KIND") ? "" : "\\\"";
        g_string_append_printf(flags, " -D%s=%s%s%s", pair[0], quote, pair[1], quote);
    }
    assert_shell(format("cc -shared -fPIC -I %s -DWHOSE='\"%s\"' %s %s -o %s && chmod 755 %s",
                        source_path("sdk/include"), whose, keep(g_string_free(flags, FALSE)),
                        source_path("tests/sdk/namesake.c"), path, path));
}

/* A copy of pavcore with one more bundled plugin, called `novel`. */
static void bundle(const char *kind, const char *yields, const char *traits)
{
    assert_shell(format(
        "rm -rf plugins theirs && mkdir -m 755 plugins theirs && cp %s . && "
        "ln -s %s/*.so plugins && (cat %s; echo novel %s pavcore %s) >plugins/catalog",
        build_path("pavcore"), build_path("plugins"), build_path("plugins/catalog"), kind, yields));
    compile("plugins/novel.so", "ours", format("NAME=novel %s", traits));
}

static void assert_choice(const char *rule, const char *whose)
{
    const struct outcome *outcome =
        run_program("./pavcore", "--plugin-dir", "theirs", "--check", "-r", rule);
    assert_contains(outcome->err, format("chose %s", whose));
    assert_lacks(outcome->err, "duplicate");
}

static void check_rival(const char *rule, const char *file, const char *traits, const char *winner)
{
    compile(format("theirs/%s.so", file), "theirs", traits);
    assert_choice(rule, winner);
    assert_shell("rm theirs/*");
}

static void test_name_and_alias(void)
{
    bundle("action", "all", "KIND=PAV_ACTION ALIAS=fresh");
    assert_choice("x : novel", "ours");
    assert_choice("x : fresh", "ours");
    check_rival("x : novel", "novel", "KIND=PAV_ACTION NAME=novel", "theirs");
    check_rival("x : novel", "libnovel", "KIND=PAV_ACTION NAME=novel", "theirs");
    check_rival("x : Novel", "other", "KIND=PAV_ACTION ALIAS=novel", "theirs");
    check_rival("x : fresh", "other", "KIND=PAV_ACTION ALIAS=fresh", "theirs");
    check_rival("x : novel", "other", "KIND=PAV_ACTION", "ours");
    check_rival("x : novel", "novel", "KIND=PAV_SOURCE NAME=novel", "ours");
}

static void test_function(void)
{
    bundle("detector", "all", "FUNCTION=fresh");
    assert_choice("fresh(x)", "ours");
    check_rival("fresh(x)", "other", "FUNCTION=fresh", "theirs");
}

static void test_event(void)
{
    bundle("source", "all", "KIND=PAV_SOURCE EVENT=fresh");
    assert_choice("fresh", "ours");
    check_rival("fresh", "other", "KIND=PAV_SOURCE EVENT=fresh", "theirs");
    check_rival("fresh", "other", "KIND=PAV_DETECTOR EVENT=fresh", "theirs");
}

static void test_new_function_of_an_old_plugin(void)
{
    bundle("detector", "some,fresh", "FUNCTION=fresh");
    assert_choice("fresh(x)", "ours");
    check_rival("fresh(x)", "other", "FUNCTION=fresh", "theirs");
    check_rival("hist(x)", "other", "FUNCTION=hist", "theirs");
    check_rival("pending(x)", "other", "FUNCTION=pending", "theirs");
}

static void test_released_plugins_win(void)
{
    bundle("detector", "", "FUNCTION=fresh EVENT=recent ALIAS=modern");
    check_rival("fresh(x)", "other", "FUNCTION=fresh", "ours");
    check_rival("recent", "other", "EVENT=recent", "ours");
    check_rival("x isAnomaly modern", "other", "ALIAS=modern", "ours");
}

static void test_only_released_plugins_have_precedence(void)
{
    const char *count = format("grep -v '^#' %s | grep -cv ' all$'", build_path("plugins/catalog"));
    g_assert_cmpstr(run_shell(count)->out, ==, "28\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/precedence/name-and-alias", test_name_and_alias);
    add_test("/precedence/function", test_function);
    add_test("/precedence/event", test_event);
    add_test("/precedence/new-function-of-an-old-plugin", test_new_function_of_an_old_plugin);
    add_test("/precedence/released-plugins-win", test_released_plugins_win);
    add_test("/precedence/only-released-plugins-have-precedence",
             test_only_released_plugins_have_precedence);
    return g_test_run();
}
