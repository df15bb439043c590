/* Every function name that pavcore prints can be typed back in a rule. */
#include "common/symbols/names.h"
#include "harness.h"

#define SOURCES "plugins/common/symbols/workloads/"

/* A rule's event for the name, quoted as in a shell. */
static const char *event_for(const char *name)
{
    g_autoptr(GString) text = g_string_new(name);
    g_string_replace(text, "\"", "\"'\"'\"", 0);
    return format("func:\"%s\"", text->str);
}

static void assert_called_once(const char *program, const char *typed, const char *name)
{
    const struct outcome *outcome = run_pavcore("-r", event_for(typed), "--", program);
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    const char *called = all_at(outcome, "fields", "function");
    if (strstr(name, "[...]"))
        g_assert_cmpstr(keep(name_without_type_arguments(called)), ==,
                        keep(name_without_type_arguments(name)));
    else
        g_assert_cmpstr(called, ==, name);
}

/* Types back the frames from `first` to `last`, of which there are at least `least`. */
static void assert_stack_types_back(const char *program, const char *first, const char *last,
                                    guint least)
{
    const struct outcome *outcome =
        run_pavcore("-r", "syscalls:sys_enter_getppid : stack", "--", program);
    assert_status(outcome, 0);
    JsonArray *stack = json_object_get_array_member(finding_at(outcome, 0), "stack");
    guint n_typed = 0;
    for (guint i = 0; i < json_array_get_length(stack); i++) {
        JsonObject *frame = json_array_get_object_element(stack, i);
        const char *name = json_object_get_string_member_with_default(frame, "function", "");
        if ((n_typed == 0 && !strstr(name, first)) || json_object_has_member(frame, "inlined"))
            continue;
        assert_called_once(program, name, name);
        n_typed++;
        if (g_str_equal(name, last))
            break;
    }
    g_assert_cmpuint(n_typed, >=, least);
}

static void assert_listing_types_back(const char *program, const char *glob, guint least)
{
    const struct outcome *listing = run_pavcore("--list-events", glob, "--", program);
    assert_status(listing, 0);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "--check");
    g_auto(GStrv) lines = g_strsplit(listing->out, "\n", 0);
    guint n_names = 0;
    for (char **line = lines; *line; line++) {
        char *provider = g_strrstr(*line, "  [perf]");
        if (provider) {
            *provider = '\0';
            g_strv_builder_add_many(builder, "-r", event_for(*line + strlen("func:")), NULL);
            n_names++;
        }
    }
    g_assert_cmpuint(n_names, >=, least);
    g_strv_builder_add_many(builder, "--", program, NULL);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    assert_status(wait_for_exit(start_pavcore_with((const char *const *)arguments)), 0);
}

static void test_cplusplus(void)
{
    if (!need_root())
        return;
    const char *program = workload("names");
    assert_stack_types_back(program, "twice", "main", 14);
    assert_listing_types_back(program, "func:*", 16);
    assert_called_once(program, "tagged[abi:v2]", "tagged");
    assert_called_once(program, "Value::operator()(int) &", "Value::operator()");
    assert_called_once(program, "operator<", "Value::operator< <char>");
    assert_called_once(program, "V*::operator*", "Value::operator*");
    assert_called_once(program, "names:Value::operator[]", "Value::operator[]");
}

static void check_rust(const char *options, const char *method)
{
    if (!need_root() || !need_program("rustc"))
        return;
    assert_status(
        run_shell(format("rustc -g %s -o names '%s'", options, source_path(SOURCES "names.rs"))),
        0);
    assert_stack_types_back("./names", "visit", "names::main", 6);
    assert_listing_types_back("./names", "func:*", 300);
    assert_called_once("./names", "Cart::add", method);
}

static void test_rust_legacy(void)
{
    check_rust("", "names::cold::Cart<T>::add");
}

static void test_rust_v0(void)
{
    check_rust("-C symbol-mangling-version=v0", "<names::cold::Cart<u8>>::add");
}

static void test_go(void)
{
    if (!need_root() || !need_program("go"))
        return;
    assert_status(run_shell(format("GOCACHE=\"$PWD/cache\" go build -o names '%s'",
                                   source_path(SOURCES "names.go"))),
                  0);
    assert_stack_types_back("./names", "main.cold", "main.main", 6);
    assert_listing_types_back("./names", "func:*[([ ]*", 100);
    assert_called_once("./names", "main.(*part).*", "main.(*part).Len");
}

static void test_symbols(void)
{
    const char *const cases[][2] = {
        {"_ZN4shop4Cart3addEi", "shop::Cart::add"},
        {"_ZN4shop5labelB5cxx11Ev.isra.0.cold", "shop::label"},
        {"_ZN3std2io5stdio6_print17h0123456789abcdefE", "std::io::stdio::_print"},
        {"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE.llvm.42",
         "core::ptr::drop_in_place<u8>"},
        {"_ZN1a19f$LT$a..part..B$GT$17h0123456789abcdefE", "a::f<a::part::B>"},
        {"_RNvNtCs1234_7mycrate5cache6lookup", "mycrate::cache::lookup"},
        {"pthread_create@@GLIBC_2.34", "pthread_create"},
        {"parse.constprop.0", "parse"},
        {"parse.part.0.cold.12", "parse"},
        {"main.part.Len", "main.part.Len"},
        {"net/http.(*conn).serve", "net/http.(*conn).serve"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(keep(symbol_name(cases[i][0], false)), ==, cases[i][1]);
}

static void test_type_arguments(void)
{
    const char *const cases[][2] = {
        {"app::Cart<std::pair<int, int> >::add<char>", "app::Cart::add"},
        {"Cart<int>::operator<< <char>", "Cart::operator<<"},
        {"Cart<int>::operator->", "Cart::operator->"},
        {"Cart<int>::operator[]", "Cart::operator[]"},
        {"app::apply::<fn() -> u8>::{closure#0}", "app::apply::{closure#0}"},
        {"<app::Cart<u8> as app::Add<u8>>::add", "<app::Cart as app::Add>::add"},
        {"main.(*List[go.shape.[]int]).Push", "main.(*List).Push"},
        {"<", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(keep(name_without_type_arguments(cases[i][0])), ==, cases[i][1]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/names/c++", test_cplusplus);
    add_test("/names/rust-legacy", test_rust_legacy);
    add_test("/names/rust-v0", test_rust_v0);
    add_test("/names/go", test_go);
    add_test("/names/symbols", test_symbols);
    add_test("/names/type-arguments", test_type_arguments);
    return g_test_run();
}
