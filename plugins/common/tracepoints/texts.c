#include "texts.h"

#include <sys/socket.h>

#include "common/kernel/constants.h"

uint32_t tracepoint_fixed_size(const struct tracepoint *tracepoint)
{
    uint32_t size = TRACEPOINT_COMMON_SIZE;
    for (uint32_t i = 0; i < tracepoint->n_fields; i++)
        size = MAX(size, tracepoint->fields[i].offset + tracepoint->fields[i].size);
    return size;
}

/* ---- str() ----------------------------------------------------------------------------------- */

static bool is_integer(const struct tracepoint_field *field)
{
    return field->shape == TRACEPOINT_NUMBER && !field->labels && field->declared.kind != PAV_FLOAT;
}

static bool is_text(const struct tracepoint_field *field)
{
    return field->shape == TRACEPOINT_DATA_LOC && field->declared.kind == PAV_TEXT;
}

static bool read_length(const struct tracepoint *tracepoint, const char *text,
                        struct pointee *pointee)
{
    int32_t field = tracepoint_find_field(tracepoint, text + (*text == '$'));
    if (field >= 0) {
        pointee->length_back = tracepoint->n_fields - field;
        return is_integer(&tracepoint->fields[field]);
    }
    struct pav_value length;
    enum pav_dimension dimension;
    if (pav_quantity_parse(text, &length, &dimension) || dimension == PAV_DURATION ||
        length.kind != PAV_INT || length.as.i < 1)
        return false;
    pointee->max_length = (uint32_t)MIN(length.as.i, TEXT_CAPACITY - 1);
    return true;
}

/* False unless `word` is str(FIELD[, LENGTH]) for this event, and not yet a field. */
static bool parse_str(const struct tracepoint *tracepoint, const char *word,
                      struct pointee *pointee)
{
    if (!g_pattern_match_simple("str(*)", word) || tracepoint_find_field(tracepoint, word) >= 0)
        return false;
    g_autofree char *inside = g_strndup(word + strlen("str("), strlen(word) - strlen("str()"));
    char *length = inside;
    const char *name = g_strstrip(strsep(&length, ","));
    *pointee = (struct pointee){tracepoint_find_field(tracepoint, name + (*name == '$')) + 1};
    return pointee->pointer && (!length || read_length(tracepoint, g_strstrip(length), pointee));
}

static struct tracepoint_field *add_named_text(struct tracepoint *tracepoint, const char *name,
                                               uint32_t offset, struct pointee pointee)
{
    struct tracepoint_field *field =
        tracepoint_add_field(tracepoint, "__data_loc char[] __text", offset, sizeof offset, false);
    if (!field)
        return NULL;
    g_free((char *)field->declared.name);
    field->declared.name = g_strdup(name);
    field->declared.flags = PAV_FIELD_PRIVATE;
    field->pointee = pointee;
    return field;
}

struct tracepoint_field *tracepoint_add_text(struct tracepoint *tracepoint, const char *word,
                                             uint32_t offset)
{
    struct pointee pointee;
    if (!parse_str(tracepoint, word, &pointee))
        return NULL;
    const struct tracepoint_field *pointer = &tracepoint->fields[pointee.pointer - 1];
    return is_integer(pointer) || is_text(pointer)
               ? add_named_text(tracepoint, word, offset, pointee)
               : NULL;
}

/* ---- System calls ---------------------------------------------------------------------------- */

/* The arguments that point to the name of a file. */
static bool is_path(const char *call, const char *argument)
{
    static const char *const anywhere[] = {
        "filename",    "pathname",      "path",        "oldname", "newname",
        "dev_name",    "dir_name",      "new_root",    "put_old", "special",
        "specialfile", "from_pathname", "to_pathname", NULL};
    static const char *const with_name[] = {"acct", "umount", "name_to_handle_at", NULL};
    return g_strv_contains(anywhere, argument) ||
           (g_str_equal(argument, "name") && g_strv_contains(with_name, call));
}

/* The arguments whose length is another argument. */
static const struct sized_argument {
    const char *call, *pointer, *length;
    bool is_socket_address;
} sized_arguments[] = {
    {"connect", "uservaddr", "addrlen", true},
    {"bind", "umyaddr", "addrlen", true},
    {"sendto", "addr", "addr_len", true},
    {"write", "buf", "count"},
    {"pwrite64", "buf", "count"},
    {"mq_timedsend", "u_msg_ptr", "msg_len"},
    {"sethostname", "name", "len"},
    {"setdomainname", "name", "len"},
};

/* The kernel's default for its own copies of a program's data. */
enum { KERNEL_COPY_LENGTH = 63 };

static const char *call_of(const struct tracepoint *tracepoint)
{
    return tracepoint->name + strlen(SYSCALL_ENTRY_PREFIX);
}

/* NULL if the argument is not among them. */
static const struct sized_argument *find_sized(const struct tracepoint *tracepoint, uint32_t index)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sized_arguments); i++)
        if (g_str_equal(sized_arguments[i].call, call_of(tracepoint)) &&
            g_str_equal(sized_arguments[i].pointer, tracepoint->fields[index].declared.name) &&
            tracepoint_find_field(tracepoint, sized_arguments[i].length) >= 0)
            return &sized_arguments[i];
    return NULL;
}

static void set_length(struct tracepoint *tracepoint, struct tracepoint_field *field,
                       const struct sized_argument *sized)
{
    field->pointee.length_back =
        field - tracepoint->fields - tracepoint_find_field(tracepoint, sized->length);
    field->pointee.max_length =
        sized->is_socket_address ? sizeof(struct sockaddr_storage) : KERNEL_COPY_LENGTH;
    if (sized->is_socket_address) {
        field->declared.kind = PAV_BYTES;
        field->declared.notation = &notation_socket_address;
    }
}

static char *name_of_copy(const struct tracepoint *tracepoint, uint32_t argument)
{
    return g_strdup_printf("__%s_val", tracepoint->fields[argument].declared.name);
}

static void add_copy(struct tracepoint *tracepoint, uint32_t index)
{
    const struct sized_argument *sized = find_sized(tracepoint, index);
    g_autofree char *name = name_of_copy(tracepoint, index);
    int32_t existing = tracepoint_find_field(tracepoint, name);
    struct tracepoint_field *field = existing < 0 ? NULL : &tracepoint->fields[existing];
    bool is_added =
        !field && (sized ? sized->is_socket_address
                         : is_path(call_of(tracepoint), tracepoint->fields[index].declared.name));
    if (is_added)
        field = add_named_text(tracepoint, name, tracepoint_fixed_size(tracepoint),
                               (struct pointee){0});
    if (!field)
        return;
    field->pointee.pointer = index + 1;
    if (is_added)
        field->declared.flags = 0;
    if (sized)
        set_length(tracepoint, field, sized);
}

void tracepoint_add_call_texts(struct tracepoint *tracepoint, struct pav_instance *self)
{
    if (!g_str_has_prefix(tracepoint->name, SYSCALL_ENTRY_PREFIX))
        return;
    for (uint32_t i = 0, n_own = tracepoint->n_fields; i < n_own; i++)
        if (is_integer(&tracepoint->fields[i]))
            add_copy(tracepoint, i);
    const char *word;
    for (uint32_t i = 0; (word = self->host->mention(self, i)); i++) {
        struct pointee pointee;
        if (!parse_str(tracepoint, word, &pointee) ||
            !is_integer(&tracepoint->fields[pointee.pointer - 1]))
            continue;
        const struct sized_argument *sized = find_sized(tracepoint, pointee.pointer - 1);
        struct tracepoint_field *field =
            add_named_text(tracepoint, word, tracepoint_fixed_size(tracepoint), pointee);
        if (field && sized && sized->is_socket_address)
            set_length(tracepoint, field, sized);
    }
}

void tracepoint_alias_call_texts(struct tracepoint *tracepoint, struct pav_instance *self)
{
    if (!g_str_has_prefix(tracepoint->name, SYSCALL_ENTRY_PREFIX))
        return;
    for (uint32_t i = 0; i < tracepoint->n_fields; i++) {
        g_autofree char *name = name_of_copy(tracepoint, i);
        int32_t copy = tracepoint_find_field(tracepoint, name);
        if (copy >= 0 && !(tracepoint->fields[copy].declared.flags & PAV_FIELD_PRIVATE))
            tracepoint->fields[copy].pointee.pointer = i + 1;
    }
    const char *word;
    for (uint32_t i = 0; (word = self->host->mention(self, i)); i++) {
        struct pointee pointee;
        if (!parse_str(tracepoint, word, &pointee))
            continue;
        g_autofree char *name = name_of_copy(tracepoint, pointee.pointer - 1);
        int32_t copy = tracepoint_find_field(tracepoint, name);
        /* Of the program's data, the kernel copies too little to stand for the text. */
        if (copy >= 0 && !(tracepoint->fields[copy].declared.flags & PAV_FIELD_PRIVATE))
            add_named_text(tracepoint, word, tracepoint->fields[copy].offset, pointee);
    }
}
