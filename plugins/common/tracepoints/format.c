/* Turns a tracepoint's format into typed fields. */
#include "tracepoint.h"

enum { MAX_FIELDS = 512, MAX_RECORD_SIZE = 65536, MAX_PRINT_FORMAT = 65536 };

/* The types that are narrower or more signed than the slot of a system call's argument. */
static const struct argument_type {
    const char *name;
    uint32_t width; /* 0: all of the slot. */
    bool is_signed;
} argument_types[] = {
    {"int", 4, true},       {"pid_t", 4, true},        {"clockid_t", 4, true},
    {"timer_t", 4, true},   {"mqd_t", 4, true},        {"key_t", 4, true},
    {"rwf_t", 4, true},     {"key_serial_t", 4, true}, {"s32", 4, true},
    {"__s32", 4, true},     {"long", 0, true},         {"off_t", 0, true},
    {"loff_t", 0, true},    {"ssize_t", 0, true},      {"unsigned int", 4, false},
    {"unsigned", 4, false}, {"u32", 4, false},         {"__u32", 4, false},
    {"uint32_t", 4, false}, {"uid_t", 4, false},       {"gid_t", 4, false},
    {"qid_t", 4, false},    {"umode_t", 2, false},
};

struct tracepoint *tracepoint_new(const char *name, uint32_t id)
{
    struct tracepoint *tracepoint = g_new0(struct tracepoint, 1);
    tracepoint->name = g_strdup(name);
    tracepoint->id = id;
    tracepoint->platform = platform_native();
    return tracepoint;
}

void tracepoint_free(struct tracepoint *tracepoint)
{
    if (!tracepoint)
        return;
    for (uint32_t i = 0; i < tracepoint->n_fields; i++) {
        g_free((char *)tracepoint->fields[i].declared.name);
        g_free(tracepoint->fields[i].structure);
        g_clear_pointer(&tracepoint->fields[i].labels, g_ptr_array_unref);
    }
    g_free(tracepoint->fields);
    g_free(tracepoint->print_format);
    g_free(tracepoint->name);
    g_free(tracepoint);
}

static bool is_syscall(const struct tracepoint *tracepoint)
{
    return g_str_has_prefix(tracepoint->name, "syscalls:");
}

static void type_number(const struct tracepoint *tracepoint, struct tracepoint_field *field,
                        const char *type)
{
    bool is_signed = field->stored_signed;
    field->width = field->size;
    for (size_t i = 0; is_syscall(tracepoint) && i < G_N_ELEMENTS(argument_types); i++) {
        const struct argument_type *known = &argument_types[i];
        if (g_str_equal(type, known->name)) {
            is_signed = known->is_signed;
            field->width = known->width ? MIN(known->width, field->size) : field->size;
        }
    }
    if (is_syscall(tracepoint) && g_pattern_match_simple("struct *", type) && strchr(type, '*')) {
        const char *name = type + strlen("struct ");
        field->structure = g_strndup(name, strcspn(name, " *"));
    }
    struct pav_field *declared = &field->declared;
    declared->kind = is_signed ? PAV_INT : PAV_UINT;
    if (g_str_equal(type, "double") && field->size == sizeof(double)) /* In a snapshot. */
        declared->kind = PAV_FLOAT;
    else if (strchr(type, '*') || g_str_has_suffix(declared->name, "_ip") ||
             g_strv_contains((const char *[]){"ip", "addr", "address", "call_site", NULL},
                             declared->name))
        declared->flags |= PAV_FIELD_HEX;
    else if (g_str_equal(type, "size_t"))
        declared->unit = "B";
    else if (g_str_has_prefix(tracepoint->name, "sched:sched_stat_") && field->size == 8)
        declared->unit = "ns";
}

/* The kernel copies what some arguments point to into `__NAME_val`. Names of files say what the
 * program is doing; anything else is its data. */
static bool is_program_data(const struct tracepoint *tracepoint, const char *name)
{
    return is_syscall(tracepoint) && g_pattern_match_simple("__*_val", name) &&
           !strstr(name, "name") && !strstr(name, "path");
}

static void type_string(const struct tracepoint *tracepoint, struct tracepoint_field *field,
                        const char *type)
{
    bool is_text = g_str_equal(type, "char") || g_str_has_prefix(type, "char[");
    field->declared.kind = is_text ? PAV_TEXT : PAV_BYTES;
    field->holds_nuls = is_program_data(tracepoint, field->declared.name);
    if (field->holds_nuls)
        field->declared.flags |= PAV_FIELD_PRIVATE;
}

static bool skip_prefix(char **text, const char *prefix)
{
    bool found = g_str_has_prefix(*text, prefix);
    if (found)
        *text += strlen(prefix);
    return found;
}

/* Cuts "char comm[16]" down to "char", and returns "comm". */
static char *cut_name(char *declaration, bool *is_array)
{
    char *bracket = g_str_has_suffix(declaration, "]") ? strrchr(declaration, '[') : NULL;
    *is_array = bracket != NULL;
    if (bracket)
        *bracket = '\0';
    char *start = declaration + strlen(declaration);
    while (start > declaration && (g_ascii_isalnum(start[-1]) || start[-1] == '_'))
        start--;
    char *name = g_strdup(start);
    *start = '\0';
    g_strchomp(declaration);
    return name;
}

int32_t tracepoint_find_field(const struct tracepoint *tracepoint, const char *name)
{
    for (uint32_t i = 0; i < tracepoint->n_fields; i++)
        if (g_str_equal(tracepoint->fields[i].declared.name, name))
            return (int32_t)i;
    return -1;
}

struct tracepoint_field *tracepoint_add_field(struct tracepoint *tracepoint,
                                              const char *declaration, uint32_t offset,
                                              uint32_t size, bool is_signed)
{
    g_autofree char *copy = g_strdup(declaration);
    char *type = g_strstrip(copy);
    bool is_array;
    g_autofree char *name = cut_name(type, &is_array);
    if (!*name || g_str_has_prefix(name, "common_") ||
        tracepoint_find_field(tracepoint, name) >= 0 || offset > MAX_RECORD_SIZE ||
        size > MAX_RECORD_SIZE || tracepoint->n_fields == MAX_FIELDS)
        return NULL;

    tracepoint->fields =
        g_renew(struct tracepoint_field, tracepoint->fields, tracepoint->n_fields + 1);
    struct tracepoint_field *field = &tracepoint->fields[tracepoint->n_fields++];
    *field = (struct tracepoint_field){.declared = PAV_FIELD(.name = g_steal_pointer(&name)),
                                       .offset = offset,
                                       .size = size,
                                       .stored_signed = is_signed,
                                       .swapped = tracepoint->swapped};
    if (size == sizeof(uint32_t) && skip_prefix(&type, "__data_loc "))
        field->shape = TRACEPOINT_DATA_LOC;
    else if (size == sizeof(uint32_t) && skip_prefix(&type, "__rel_loc "))
        field->shape = TRACEPOINT_REL_LOC;
    else if (is_array || (size != 1 && size != 2 && size != 4 && size != 8))
        field->shape = TRACEPOINT_ARRAY;

    skip_prefix(&type, "const ");
    if (field->shape == TRACEPOINT_NUMBER)
        type_number(tracepoint, field, type);
    else
        type_string(tracepoint, field, type);
    return field;
}

const struct tracepoint_field *tracepoint_call_number(const struct tracepoint *tracepoint)
{
    const struct tracepoint_field *first = tracepoint->fields;
    bool is_call = is_syscall(tracepoint) || tracepoint_is_raw_call(tracepoint);
    return is_call && first && first->shape == TRACEPOINT_NUMBER ? first : NULL;
}

void tracepoint_add_call_name(struct tracepoint *tracepoint, bool by_number)
{
    const char *name = tracepoint->name;
    if (!tracepoint_call_number(tracepoint))
        return;
    if (g_str_has_prefix(name, SYSCALL_ENTRY_PREFIX))
        name += strlen(SYSCALL_ENTRY_PREFIX);
    else if (g_str_has_prefix(name, SYSCALL_EXIT_PREFIX))
        name += strlen(SYSCALL_EXIT_PREFIX);
    struct tracepoint_field number = *tracepoint_call_number(tracepoint);
    struct tracepoint_field *field =
        tracepoint_add_field(tracepoint, "char syscall[]", number.offset, number.size, false);
    if (!field)
        return;
    field->declared.flags = PAV_FIELD_QUIET;
    field->declared.help = "The name of the system call";
    field->shape = by_number ? TRACEPOINT_CALL_NAME : TRACEPOINT_CONSTANT;
    field->constant = pav_text(name);
    field->calls = syscall_table(tracepoint->platform);
}

void tracepoint_set_platform(struct tracepoint *tracepoint, const struct platform *platform)
{
    tracepoint->platform = platform;
    for (uint32_t i = 0; i < tracepoint->n_fields; i++)
        if (tracepoint->fields[i].calls)
            tracepoint->fields[i].calls = syscall_table(platform);
}

static uint32_t number_after(const char *line, const char *key)
{
    const char *found = strstr(line, key);
    return found ? (uint32_t)g_ascii_strtoull(found + strlen(key), NULL, 10) : 0;
}

/* A system call's arguments, and a probe's, are the program's own numbers. */
static enum pid_use pid_use_of(const struct tracepoint *tracepoint,
                               const struct tracepoint_field *field, const char *declaration)
{
    const char *name = field->declared.name;
    if (field->shape != TRACEPOINT_NUMBER || field->size < sizeof(int32_t) ||
        is_syscall(tracepoint) || g_str_has_prefix(tracepoint->name, "probe") ||
        g_str_has_prefix(tracepoint->name, "uprobes:") ||
        g_str_has_prefix(tracepoint->name, "sdt_"))
        return PID_OF_NOBODY;
    if ((g_str_equal(tracepoint->name, "task:task_newtask") && g_str_equal(name, "pid")) ||
        (g_str_equal(tracepoint->name, "sched:sched_process_fork") &&
         g_str_equal(name, "child_pid")))
        return PID_OF_CHILD;
    const char *last_word = strrchr(name, '_') ? strrchr(name, '_') + 1 : name;
    return g_str_has_prefix(declaration, "pid_t ") ||
                   g_strv_contains((const char *[]){"pid", "ppid", "tgid", NULL}, last_word)
               ? PID_OF_TASK
               : PID_OF_NOBODY;
}

/* "size_t count;  offset:32;  size:8;  signed:0;" */
static void parse_field(struct tracepoint *tracepoint, char *line)
{
    char *rest = strchr(line, ';');
    if (!rest)
        return;
    *rest++ = '\0';
    struct tracepoint_field *field =
        tracepoint_add_field(tracepoint, line, number_after(rest, "offset:"),
                             number_after(rest, "size:"), number_after(rest, "signed:"));
    if (field)
        field->pid_use = pid_use_of(tracepoint, field, line);
}

struct tracepoint *tracepoint_parse(const char *system, const char *text, size_t length,
                                    bool swapped)
{
    g_autofree char *copy = g_strndup(text, length);
    char *rest = copy;
    char *first = strsep(&rest, "\n");
    if (!rest || !skip_prefix(&first, "name: ") || !g_str_has_prefix(rest, "ID: "))
        return NULL;

    g_autofree char *name = g_strconcat(system, ":", first, NULL);
    struct tracepoint *tracepoint = tracepoint_new(name, number_after(rest, "ID: "));
    tracepoint->swapped = swapped;
    for (char *line; !tracepoint->print_format && (line = strsep(&rest, "\n"));) {
        if (skip_prefix(&line, "\tfield:"))
            parse_field(tracepoint, line);
        else if (skip_prefix(&line, "print fmt:"))
            tracepoint->print_format = g_strndup(line, MIN(strlen(line), MAX_PRINT_FORMAT));
    }
    tracepoint_add_call_name(tracepoint, tracepoint_is_raw_call(tracepoint));
    return tracepoint;
}
