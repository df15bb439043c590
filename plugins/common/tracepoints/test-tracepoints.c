/* Formats, decoding and filter text, without a kernel. */
#include "harness.h"
#include "print-format.h"

enum { NUMBER, DFD, FD, COUNT, RET, BUFFER, NAME, PATH, ADDRESS, SYSCALL, N_FIELDS };

static const char example[] =
    "name: sys_enter_example\nID: 834\nformat:\n"
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
    "\tfield:int __syscall_nr;\toffset:8;\tsize:4;\tsigned:1;\n"
    "\tfield:int dfd;\toffset:16;\tsize:8;\tsigned:0;\n"
    "\tfield:unsigned int fd;\toffset:24;\tsize:8;\tsigned:0;\n"
    "\tfield:size_t count;\toffset:32;\tsize:8;\tsigned:0;\n"
    "\tfield:long ret;\toffset:40;\tsize:8;\tsigned:1;\n"
    "\tfield:__data_loc char[] __buf_val;\toffset:48;\tsize:4;\tsigned:0;\n"
    "\tfield:char name[4];\toffset:52;\tsize:4;\tsigned:0;\n"
    "\tfield:__rel_loc char[] path;\toffset:56;\tsize:4;\tsigned:0;\n"
    "\tfield:__u8 ipv4[4];\toffset:60;\tsize:4;\tsigned:0;\n\n"
    "print fmt: \"%s\", __print_dynamic_array(__buf_val, 1)\n";

static struct tracepoint *parse_example(bool swapped)
{
    struct tracepoint *tracepoint = tracepoint_parse("syscalls", example, strlen(example), swapped);
    g_test_queue_destroy((GDestroyNotify)tracepoint_free, tracepoint);
    return tracepoint;
}

static struct pav_value decode(const struct tracepoint *tracepoint, uint32_t field,
                               const void *record, size_t size)
{
    GStringChunk *texts = g_string_chunk_new(64);
    g_test_queue_destroy((GDestroyNotify)g_string_chunk_free, texts);
    return tracepoint_decode(&tracepoint->fields[field], record, size, texts);
}

static void test_format(void)
{
    const struct tracepoint *tracepoint = parse_example(false);
    g_assert_cmpstr(tracepoint->name, ==, "syscalls:sys_enter_example");
    g_assert_cmpuint(tracepoint->id, ==, 834);
    g_assert_cmpuint(tracepoint->n_fields, ==, N_FIELDS);
    g_assert_cmpstr(tracepoint->fields[COUNT].declared.unit, ==, "B");
    g_assert_true(tracepoint->fields[BUFFER].declared.flags & PAV_FIELD_PRIVATE);
    g_assert_cmpuint(tracepoint->fields[ADDRESS].declared.kind, ==, PAV_BYTES);

    g_assert_null(tracepoint_parse("a", "nonsense\n", strlen("nonsense\n"), false));
    for (size_t length = 0; length < strlen(example); length++)
        tracepoint_free(tracepoint_parse("syscalls", example, length, false));
}

static void test_decoding(void)
{
    const struct {
        uint64_t common, number, dfd, fd, count, ret;
        uint32_t buffer;
        char name[4];
        uint32_t path, address;
        char buffer_bytes[3], path_bytes[3];
    } record = {.dfd = 0xffffff9c,
                .fd = 0xdead00000003,
                .count = UINT64_MAX,
                .ret = -2,
                .buffer = 3 << 16 | 64,
                .name = "full",
                .path = 3 << 16 | 7,
                .buffer_bytes = "a\0b",
                .path_bytes = "/x"};
    const struct tracepoint *tracepoint = parse_example(false);
    g_assert_cmpint(decode(tracepoint, DFD, &record, sizeof record).as.i, ==, -100);
    g_assert_cmpuint(decode(tracepoint, FD, &record, sizeof record).as.u, ==, 3);
    g_assert_cmpuint(decode(tracepoint, COUNT, &record, sizeof record).as.u, ==, UINT64_MAX);
    g_assert_cmpint(decode(tracepoint, RET, &record, sizeof record).as.i, ==, -2);
    g_assert_cmpstr(decode(tracepoint, NAME, &record, sizeof record).as.text, ==, "full");
    g_assert_cmpstr(decode(tracepoint, PATH, &record, sizeof record).as.text, ==, "/x");
    struct pav_value buffer = decode(tracepoint, BUFFER, &record, sizeof record);
    g_assert_cmpmem(buffer.as.text, buffer.length + 1, "a\0b", 4);

    g_assert_cmpuint(decode(tracepoint, RET, &record, 47).kind, ==, PAV_NONE);
    g_assert_cmpuint(decode(tracepoint, PATH, &record, 69).kind, ==, PAV_NONE);
    g_assert_cmpuint(decode(parse_example(true), RET, &record, sizeof record).as.u, ==,
                     0xfeffffffffffffff);
}

static const char *filter_of(const struct pav_clause *clauses, uint32_t n_clauses)
{
    static const struct pav_field field = PAV_FIELD(.name = "x");
    const struct pav_field *fields[N_FIELDS + N_TASK_FIELDS];
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        fields[i] = &field;
    struct pav_filter filter = {sizeof filter, n_clauses, clauses};
    g_autofree char *why = NULL;
    char *text = tracepoint_filter(parse_example(false), &(struct pav_event){.fields = fields},
                                   &filter, &why);
    g_assert_true(!text != !why);
    return keep(text);
}

static void test_single_tests(void)
{
    const struct {
        struct pav_test test;
        const char *expected;
    } cases[] = {
        {{COUNT, PAV_GREATER, pav_int(65536)}, "count > 65536"},
        {{COUNT, PAV_GREATER_EQUAL, pav_float(1.5)}, "count >= 2"},
        {{COUNT, PAV_LESS_EQUAL, pav_float(1.5)}, "count <= 1"},
        {{COUNT, PAV_GREATER, pav_int(-1)}, NULL},
        {{RET, PAV_LESS, pav_int(-1)}, "ret < -1"},
        {{FD, PAV_NOT_EQUAL, pav_int(1)}, "fd != 1"},
        {{FD, PAV_EQUAL, pav_int(1)}, "(fd == 1 || fd > 0xffffffff)"},
        {{DFD, PAV_EQUAL, pav_int(-100)}, "dfd > 0x7fffffff"},
        {{DFD, PAV_NOT_EQUAL, pav_int(-100)}, NULL},
        {{NAME, PAV_EQUAL, pav_text("a b")}, "name == \"a b\""},
        {{NAME, PAV_GLOB, pav_text("*.c")}, "name ~ \"*.c*\""},
        {{NAME, PAV_GLOB, pav_text("!a*")}, NULL},
        {{NAME, PAV_GLOB, pav_text("1*")}, NULL},
        {{NAME, PAV_EQUAL, pav_text("a\" || count > \"0")}, NULL},
        {{BUFFER, PAV_GLOB, pav_text("GET*")}, NULL},
        {{N_FIELDS + TASK_COMM, PAV_GLOB, pav_text("io*")}, "COMM ~ \"io*\""},
        {{N_FIELDS + TASK_PID, PAV_EQUAL, pav_int(1)}, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(filter_of(&(struct pav_clause){&cases[i].test, 1}, 1), ==,
                        cases[i].expected);
}

static void test_clauses(void)
{
    const struct pav_test tests[] = {{COUNT, PAV_GREATER, pav_int(9)},
                                     {RET, PAV_EQUAL, pav_int(0)},
                                     {N_FIELDS + TASK_PID, PAV_EQUAL, pav_int(1)}};
    const struct pav_clause clauses[] = {{tests, 3}, {tests, 1}, {tests, 2}, {tests + 2, 1}};
    g_assert_cmpstr(filter_of(clauses, 3), ==, "count > 9 && ret == 0 || count > 9");
    g_assert_null(filter_of(clauses, 4));
    g_assert_null(filter_of(NULL, 0));
}

/* "NAME=VALUE/MASK ..." after the kind, for the field that `declaration` declares. */
static const char *notation_in(const char *print, const char *declaration, uint32_t size)
{
    struct tracepoint *tracepoint = tracepoint_new("a:b", 1);
    g_test_queue_destroy((GDestroyNotify)tracepoint_free, tracepoint);
    const struct tracepoint_field *field =
        tracepoint_add_field(tracepoint, declaration, 8, size, true);
    for (size_t length = 0; length < strlen(print); length++)
        print_format_notation(keep(g_strndup(print, length)), field);
    const struct pav_notation *notation = print_format_notation(print, field);
    const char *text = notation ? format("%u", notation->kind) : "none";
    for (const struct pav_constant *constant = notation ? notation->constants : NULL;
         constant && constant->name; constant++)
        text =
            format("%s %s=%d/%d", text, constant->name, (int)constant->value, (int)constant->mask);
    return text;
}

static void test_print_formats(void)
{
    static const char *const numbers[][2] = {
        {"__print_symbolic(REC->x, { 1, \"A\" }, { -2, \"B\" }, { LEFT_OUT, \"C\" }, { 3, \"4K\" "
         "})",
         "1 A=1/0 B=-2/0"},
        {"__print_flags(REC->x & 7, \"|\", {(( gfp_t)((1UL) << (2))) | 0x1, \"A\"}, {3 & ~1, "
         "\"B\"})"
         " : \"R\"",
         "2 R=0/7 A=5/0 B=2/0"},
        {"__print_symbolic(REC->xy, { 1, \"A\" }), __print_symbolic((int)(REC->x), { 1, \"B\" })",
         "1 B=1/0"},
        {"__print_symbolic(REC->x >> 4, { 1, \"A\" })", "none"},
        {"__print_symbolic(REC->x, { (LEFT_OUT) - 1, \"A\" }, { 2 * 3, \"B\" })", "none"},
        {"\"%*d%% %pI4\", 1, f(2, 3), &REC->x", "3"},
        {"\"%d %pI4\", REC->x, REC->y", "none"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        g_assert_cmpstr(notation_in(numbers[i][0], "int x", 4), ==, numbers[i][1]);
    g_assert_cmpstr(notation_in("\"%pI6c\", REC->x", "__u8 x[16]", 16), ==, "3");
    g_assert_cmpstr(notation_in("\"%pISpc\", REC->x", "__u8 x[28]", 28), ==, "4");
    const char *deep = format("__print_symbolic(REC->x, {%s", keep(g_strnfill(500, '(')));
    g_assert_cmpstr(notation_in(deep, "int x", 4), ==, "none");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/tracepoints/format", test_format);
    add_test("/tracepoints/decoding", test_decoding);
    add_test("/tracepoints/print-formats", test_print_formats);
    add_test("/tracepoints/filter/single-tests", test_single_tests);
    add_test("/tracepoints/filter/clauses", test_clauses);
    return g_test_run();
}
