#include "common/probes/members.h"

#include <inttypes.h>

#include "common/probes/function.h"
#include "common/symbols/members.h"

/* With their pointers, they have to stay within the 128 values of a kernel's probe. */
#define MAX_MEMBERS 12

/* How one function reaches a member. */
struct route {
    const struct parameter *root; /* NULL if it does not. */
    struct member member;
};

struct field {
    uint32_t number;
    const struct member *shape; /* That of the first function that has it. */
    struct route *routes;       /* One for each function. */
};

struct members {
    const GArray *matches;
    const struct signature *signatures;
    struct field fields[MAX_MEMBERS];
    unsigned n_fields;
};

struct members *members_new(const GArray *matches, const struct signature *signatures)
{
    struct members *members = g_new(struct members, 1);
    *members = (struct members){matches, signatures};
    return members;
}

void members_free(struct members *members)
{
    for (unsigned i = 0; i < members->n_fields; i++)
        g_free(members->fields[i].routes);
    g_free(members);
}

static const struct parameter *find_root(const struct signature *signature, const char *name)
{
    for (unsigned i = 0; i < signature->n_parameters; i++) {
        const struct parameter *parameter = &signature->parameters[i];
        g_autofree char *by_position = g_strdup_printf("arg%u", i);
        if (g_strcmp0(parameter->name, name) == 0 || g_str_equal(by_position, name))
            return parameter;
    }
    return NULL;
}

static bool have_same_shape(const struct member *one, const struct member *other)
{
    return one->type.size == other->type.size && one->type.is_signed == other->type.is_signed &&
           one->type.is_float == other->type.is_float && one->n_pointers == other->n_pointers &&
           one->low_bit == other->low_bit && one->n_bits == other->n_bits;
}

/* Leaves in `error` why the first function that has the argument cannot give the member. */
static void find_routes(const struct members *members, const char *word, struct field *field,
                        GError **error)
{
    const char *path = word + strcspn(word, "-.[");
    g_autofree char *name = g_strndup(word, (size_t)(path - word));
    for (guint i = 0; i < members->matches->len && *path; i++) {
        const struct match *match = &g_array_index(members->matches, struct match, i);
        const struct parameter *root = find_root(&members->signatures[i], name);
        struct route *route = &field->routes[i];
        GError **first_error = *error ? NULL : error;
        if (!root || !binary_member(match->part->binary, match->function, root->name, path,
                                    &route->member, first_error))
            continue;
        if (!root->size || root->is_constant)
            g_set_error(first_error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                        "the compiler has optimised `%s` away", name);
        else if (field->shape && !have_same_shape(field->shape, &route->member))
            g_set_error(first_error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "its type in %s is another",
                        match->name);
        else
            route->root = root;
        if (route->root && !field->shape)
            field->shape = &route->member;
    }
}

static void declare_field(struct probe *probe, const char *word, struct field *field)
{
    /* This is its name in the kernel, and reserves its place. */
    g_autofree char *name = g_strdup_printf("__member%u", probe->tracepoint->n_fields);
    field->number = probe->tracepoint->n_fields;
    struct tracepoint_field *added =
        field->shape->type.is_string ? probe_add_field(probe, name, "string")
                                     : function_add_value_field(probe, name, &field->shape->type);
    g_free((char *)added->declared.name);
    added->declared.name = g_strdup(word);
    added->declared.flags |= PAV_FIELD_PRIVATE;
    added->low_bit = field->shape->low_bit;
    added->n_bits = field->shape->n_bits;
    added->n_pointers = (uint8_t)field->shape->n_pointers;
}

static void add_field(struct members *members, struct probe *probe, const char *word)
{
    struct field field = {.routes = g_new0(struct route, members->matches->len)};
    g_autoptr(GError) error = NULL;
    find_routes(members, word, &field, &error);
    if (field.shape && members->n_fields < MAX_MEMBERS) {
        declare_field(probe, word, &field);
        members->fields[members->n_fields++] = field;
        if (error && error->code == G_FILE_ERROR_INVAL)
            probe_warn(probe, "%s lacks %s in some calls: %s", probe->tracepoint->name, word,
                       error->message);
        return;
    }
    if (field.shape)
        probe_warn(probe, "%s cannot give %s: the limit is %d members", probe->tracepoint->name,
                   word, MAX_MEMBERS);
    else if (error)
        probe_warn(probe, "%s cannot give %s: %s", probe->tracepoint->name, word, error->message);
    g_free(field.routes);
}

void members_add_fields(struct members *members, struct probe *probe, const char *const *words)
{
    g_autoptr(GHashTable) tried = g_hash_table_new(g_str_hash, g_str_equal);
    for (; *words; words++)
        if (g_hash_table_add(tried, (gpointer)*words))
            add_field(members, probe, *words);
}

void members_add_pointers(const struct members *members, struct probe *probe)
{
    for (const struct field *field = members->fields; field < members->fields + members->n_fields;
         field++) {
        probe->tracepoint->fields[field->number].pointers_offset = probe->record_size;
        for (unsigned i = 0; i < field->shape->n_pointers; i++)
            probe_add_private(probe, "u64");
    }
}

/* What is stored after following that many pointers. */
static char *fetch_along(const struct route *route, unsigned n_pointers)
{
    GString *fetch = g_string_new(NULL);
    for (unsigned i = n_pointers; i-- > 0;)
        g_string_append_printf(fetch, "%+" PRId64 "(", route->member.offsets[i]);
    g_autofree char *root = fetch_of_parameter(route->root);
    g_string_append(fetch, root);
    for (unsigned i = 0; i < n_pointers; i++)
        g_string_append_c(fetch, ')');
    return g_string_free(fetch, FALSE);
}

void members_fetch_fields(const struct members *members, guint function, struct place *place)
{
    for (const struct field *field = members->fields; field < members->fields + members->n_fields;
         field++) {
        const struct route *route = &field->routes[function];
        g_ptr_array_add(place->fetches,
                        route->root
                            ? fetch_along(route, route->member.n_pointers)
                            : g_strdup(field->shape->type.is_string ? FETCH_NO_TEXT : "\\0"));
    }
}

void members_fetch_pointers(const struct members *members, guint function, struct place *place)
{
    for (const struct field *field = members->fields; field < members->fields + members->n_fields;
         field++) {
        const struct route *route = &field->routes[function];
        for (unsigned i = 0; i < field->shape->n_pointers; i++)
            g_ptr_array_add(place->fetches, route->root ? fetch_along(route, i) : g_strdup("\\0"));
    }
}
