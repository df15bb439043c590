/* Messages from records that are packed as the kernel's vbin_printf() does. */
#include "printk.h"

#define FORMAT_OFFSET 16

static void check(const char *event, const char *format, const char *arguments, size_t size,
                  const char *expected)
{
    struct printk printk = {0};
    g_autofree char *lines = g_strdup_printf("0x10 : \"other\"\n0x20 : \"%s\"\n", format);
    printk_read_formats(&printk, lines);
    struct tracepoint *tracepoint = tracepoint_new(event, 1);
    tracepoint_add_field(tracepoint, "unsigned long ip", 8, 8, false);
    tracepoint_add_field(tracepoint, "const char * fmt", FORMAT_OFFSET, 8, false);
    printk_add_message(&printk, tracepoint);

    g_autofree uint8_t *record = g_malloc0(FORMAT_OFFSET + 8 + size);
    record[FORMAT_OFFSET] = 0x20;
    memcpy(record + FORMAT_OFFSET + 8, arguments, size);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
    struct pav_value message =
        tracepoint_decode(&tracepoint->fields[2], record, FORMAT_OFFSET + 8 + size, texts);
    g_assert_cmpstr(message.kind == PAV_TEXT ? message.as.text : NULL, ==, expected);
    tracepoint_free(tracepoint);
    printk_clear(&printk);
}

#define check_bprint(format, arguments, expected)                                                  \
    check("ftrace:bprint", format, arguments, sizeof(arguments) - 1, expected)

static void test_conversions(void)
{
    check_bprint("%d%% %04x\\n", "\xff\xff\xff\xff\x1a\0\0\0", "-1% 001a");
    check_bprint("%s=%llu", "ab\0.\0\0\0\0\1\0\0\0", "ab=4294967296");
    check_bprint("%c%hd|%-*s|", "x.\xfe\xff\3\0\0\0y\0", "x-2|y  |");
    check_bprint("%pI4 %ps", "1.2.3.4\0\x10\0\0\0\0\0\0\0", "1.2.3.4 0x10");
    check("ftrace:bputs", "100%d \\\"sure\\\"\\n", "", 0, "100%d \"sure\"");
}

static void test_damage(void)
{
    check_bprint("%d %d", "\1\0\0\0", NULL);
    check_bprint("%s%s", "unended", NULL);
    check_bprint("%n", "\1\0\0\0", NULL);
    check_bprint("%", "", NULL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/printk/conversions", test_conversions);
    g_test_add_func("/printk/damage", test_damage);
    return g_test_run();
}
