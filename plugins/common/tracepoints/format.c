/* Turns a tracepoint's format into typed fields. The `print fmt` line is never needed. */
#include "tracepoint.h"

enum { MAX_FIELDS = 512, MAX_RECORD_SIZE = 65536 };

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
    return tracepoint;
}

void tracepoint_free(struct tracepoint *tracepoint)
{
    if (!tracepoint)
        return;
    for (uint32_t i = 0; i < tracepoint->n_fields; i++) {
        g_free((char *)tracepoint->fields[i].declared.name);
        g_clear_pointer(&tracepoint->fields[i].labels, g_ptr_array_unref);
    }
    g_free(tracepoint->fields);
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
    struct pav_field *declared = &field->declared;
    declared->kind = is_signed ? PAV_INT : PAV_UINT;
    if (strchr(type, '*') || g_str_has_suffix(declared->name, "_ip") ||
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

static bool has_field(const struct tracepoint *tracepoint, const char *name)
{
    for (uint32_t i = 0; i < tracepoint->n_fields; i++)
        if (g_str_equal(tracepoint->fields[i].declared.name, name))
            return true;
    return false;
}

struct tracepoint_field *tracepoint_add_field(struct tracepoint *tracepoint,
                                              const char *declaration, uint32_t offset,
                                              uint32_t size, bool is_signed)
{
    g_autofree char *copy = g_strdup(declaration);
    char *type = g_strstrip(copy);
    bool is_array;
    g_autofree char *name = cut_name(type, &is_array);
    if (!*name || g_str_has_prefix(name, "common_") || has_field(tracepoint, name) ||
        offset > MAX_RECORD_SIZE || size > MAX_RECORD_SIZE || tracepoint->n_fields == MAX_FIELDS)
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

static uint32_t number_after(const char *line, const char *key)
{
    const char *found = strstr(line, key);
    return found ? (uint32_t)g_ascii_strtoull(found + strlen(key), NULL, 10) : 0;
}

/* "size_t count;  offset:32;  size:8;  signed:0;" */
static void parse_field(struct tracepoint *tracepoint, char *line)
{
    char *rest = strchr(line, ';');
    if (!rest)
        return;
    *rest++ = '\0';
    tracepoint_add_field(tracepoint, line, number_after(rest, "offset:"),
                         number_after(rest, "size:"), number_after(rest, "signed:"));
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
    for (char *line; (line = strsep(&rest, "\n")) && !g_str_has_prefix(line, "print fmt:");)
        if (skip_prefix(&line, "\tfield:"))
            parse_field(tracepoint, line);
    return tracepoint;
}

void task_fields_append(GArray *fields)
{
    static const char prefix[] = "common_";
    static const struct pav_field task_fields[N_TASK_FIELDS] = {
        [TASK_PID] = PAV_FIELD(.name = "common_pid", .kind = PAV_INT, .role = PAV_ROLE_PID),
        [TASK_TID] = PAV_FIELD(.name = "common_tid", .kind = PAV_INT, .role = PAV_ROLE_TID),
        [TASK_COMM] = PAV_FIELD(.name = "common_comm", .kind = PAV_TEXT, .role = PAV_ROLE_COMM),
        [TASK_CPU] = PAV_FIELD(.name = "common_cpu", .kind = PAV_INT, .role = PAV_ROLE_CPU),
    };
    for (size_t i = 0; i < N_TASK_FIELDS; i++) {
        struct pav_field field = task_fields[i];
        const char *short_name = field.name + strlen(prefix);
        bool taken = false;
        for (guint own = 0; own < fields->len; own++)
            taken |= g_str_equal(g_array_index(fields, struct pav_field, own).name, short_name);
        if (!taken)
            field.name = short_name;
        g_array_append_val(fields, field);
    }
}

const struct pav_event *tracepoint_declare(const struct tracepoint *tracepoint,
                                           struct pav_instance *self, const char *const *aliases)
{
    g_autoptr(GArray) fields = g_array_new(TRUE, TRUE, sizeof(struct pav_field));
    for (uint32_t i = 0; i < tracepoint->n_fields; i++) {
        struct pav_field field = tracepoint->fields[i].declared;
        if (tracepoint->fields[i].labels)
            field.kind = PAV_TEXT;
        g_array_append_val(fields, field);
    }
    task_fields_append(fields);
    struct pav_declaration declaration = {.size = sizeof declaration,
                                          .name = tracepoint->name,
                                          .aliases = aliases,
                                          .fields = &g_array_index(fields, struct pav_field, 0)};
    return self->host->declare(self, &declaration);
}
