/* func:NAME: a probe on the first instruction, which fetches the arguments. */
#include "common/probes/function.h"
#include "common/probes/go.h"
#include "common/probes/hits.h"
#include "common/probes/members.h"
#include "common/probes/pieces.h"

#define MAX_ARGUMENTS 32 /* One bit for each says whether a function lacks it. */
#define MAX_NAME_LENGTH 32
/* Among more functions than this, a name is a field only if all of them have it. */
#define FEW_FUNCTIONS 8

/* A field, which some of the functions may lack. */
struct argument {
    char *name;
    int position; /* For argN, or -1. */
    struct parameter type;
    guint n_functions;
};

/* A function's integer and pointer arguments, in order. */
static struct signature signature_of(const struct match *match)
{
    const struct arch *arch = arch_native();
    struct signature declared;
    bool known = binary_signature(match->part->binary, match->function, &declared);
    struct signature signature = {0};
    for (unsigned i = 0; i < declared.n_parameters; i++)
        if (!declared.parameters[i].is_float)
            signature.parameters[signature.n_parameters++] = declared.parameters[i];
    for (unsigned i = signature.n_parameters;
         (!known || declared.variadic) && i < arch->n_arguments; i++)
        signature.parameters[signature.n_parameters++] =
            (struct parameter){.size = sizeof(uint64_t), .place = arch->arguments[i]};
    return signature;
}

static bool is_usable_name(const char *name)
{
    return name && strlen(name) <= MAX_NAME_LENGTH && !g_str_has_prefix(name, "__probe_") &&
           !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")] &&
           !g_strv_contains(
               (const char *[]){"function", "goroutine", "sp", "ret", "duration", NULL}, name);
}

static void note_argument(GArray *arguments, const char *name, int position,
                          const struct parameter *parameter)
{
    guint at = 0;
    while (at < arguments->len &&
           !g_str_equal(g_array_index(arguments, struct argument, at).name, name))
        at++;
    if (at == arguments->len) {
        struct argument fresh = {g_strdup(name), position};
        g_array_append_val(arguments, fresh);
    }
    struct argument *argument = &g_array_index(arguments, struct argument, at);
    function_widen_type(&argument->type, parameter);
    argument->type.is_string &= argument->position < 0;
    argument->n_functions++;
}

static void argument_clear(gpointer argument)
{
    g_free(((struct argument *)argument)->name);
}

static GArray *list_arguments(const struct signature *signatures, guint n_functions)
{
    GArray *arguments = g_array_new(FALSE, FALSE, sizeof(struct argument));
    g_array_set_clear_func(arguments, argument_clear);
    for (int position = 0; position < SIGNATURE_MAX_PARAMETERS; position++) {
        g_autofree char *name = g_strdup_printf("arg%d", position);
        for (guint i = 0; i < n_functions; i++)
            if (signatures[i].parameters[position].size)
                note_argument(arguments, name, position, &signatures[i].parameters[position]);
    }
    for (guint i = 0; i < n_functions; i++) {
        for (unsigned j = 0; j < signatures[i].n_parameters; j++) {
            const struct parameter *parameter = &signatures[i].parameters[j];
            if (parameter->size && is_usable_name(parameter->name))
                note_argument(arguments, parameter->name, -1, parameter);
        }
    }
    return arguments;
}

static bool add_field(struct probe *probe, const struct argument *argument)
{
    if (!argument->type.is_string)
        return function_add_value_field(probe, argument->name, &argument->type);
    struct tracepoint_field *field = probe_add_field(probe, argument->name, "string");
    if (field)
        field->declared.flags |= PAV_FIELD_PRIVATE;
    return field;
}

/* Leaves in `arguments` those that became fields. */
static void add_fields(struct probe *probe, GArray *arguments, guint n_functions)
{
    for (guint i = 0; i < arguments->len;) {
        const struct argument *argument = &g_array_index(arguments, struct argument, i);
        bool is_rare = argument->position < 0 && n_functions > FEW_FUNCTIONS &&
                       argument->n_functions < n_functions;
        if (i < MAX_ARGUMENTS && !is_rare && add_field(probe, argument))
            i++;
        else
            g_array_remove_index(arguments, i);
    }
}

static const struct parameter *parameter_for(const struct argument *argument,
                                             const struct signature *signature)
{
    for (unsigned i = 0; i < signature->n_parameters; i++) {
        const struct parameter *parameter = &signature->parameters[i];
        if (argument->position < 0 ? g_strcmp0(parameter->name, argument->name) == 0
                                   : argument->position == (int)i)
            return parameter->size ? parameter : NULL;
    }
    return NULL;
}

/* NULL if the function has no such value. */
static char *fetch_of(const struct argument *argument, const struct signature *signature)
{
    const struct parameter *parameter = parameter_for(argument, signature);
    if (!parameter || (parameter->is_constant && argument->type.is_string))
        return NULL;
    if (parameter->is_constant)
        return g_strdup_printf("\\%" G_GUINT64_FORMAT, (guint64)parameter->constant);
    g_autofree char *value = fetch_of_parameter(parameter);
    return argument->type.is_string ? g_strdup_printf("+0(%s)", value) : g_steal_pointer(&value);
}

static void add_place(struct probe *probe, const struct match *match, guint number,
                      const GArray *arguments, const struct signature *signature,
                      const struct members *members)
{
    struct place *place = function_add_place(probe, match->part, go_entry_address(probe, match));
    place_fetch_number(place, number);
    uint32_t absent = 0;
    for (guint i = 0; i < arguments->len; i++) {
        const struct argument *argument = &g_array_index(arguments, struct argument, i);
        char *fetch = fetch_of(argument, signature);
        if (!fetch) {
            absent |= UINT32_C(1) << i;
            fetch = g_strdup(argument->type.is_string ? FETCH_NO_TEXT : "\\0");
        }
        g_ptr_array_add(place->fetches, fetch);
    }
    frame_fetch_fields(probe, match, place);
    members_fetch_fields(members, number, place);
    place_fetch_number(place, absent);
    frame_fetch_private(probe, match, place);
    members_fetch_pointers(members, number, place);
}

/* A call may begin in a function or in its piece, and counts once if it passes both. */
static void join_pieces(struct probe *probe, const GArray *matches)
{
    g_autoptr(GPtrArray) pieces = pieces_among(matches);
    for (guint i = 0; i < matches->len; i++) {
        const struct match *match = &g_array_index(matches, struct match, i);
        if (!pieces_involve(pieces, match))
            continue;
        struct place *place = probe_place(probe, i);
        place->function = pieces_identify(pieces, match);
        place->role = match_is_piece(match) ? PLACE_CONTINUES : PLACE_OPENS;
        if (match_is_piece(match))
            pieces_ignore_own_calls(place, match, matches);
    }
    hits_prepare(probe);
}

static void warn_of_floats(struct probe *probe, const struct match *match,
                           const char *const *mentions)
{
    struct signature declared;
    binary_signature(match->part->binary, match->function, &declared);
    for (unsigned i = 0; i < declared.n_parameters; i++) {
        const struct parameter *parameter = &declared.parameters[i];
        if (parameter->is_float && parameter->name && g_strv_contains(mentions, parameter->name))
            probe_warn(
                probe,
                "%s cannot give %s: the kernel does not show floating-point registers to a probe",
                match->name, parameter->name);
    }
}

struct probe *entry_probe_new(const char *name, const GArray *matches, const char *const *mentions)
{
    g_autofree struct signature *signatures = g_new(struct signature, matches->len);
    for (guint i = 0; i < matches->len; i++)
        signatures[i] = signature_of(&g_array_index(matches, struct match, i));
    g_autoptr(GArray) arguments = list_arguments(signatures, matches->len);

    struct probe *probe = probe_new(name, false);
    probe->at_entry = true;
    function_add_name_field(probe, matches);
    add_fields(probe, arguments, matches->len);
    frame_add_fields(probe, matches);
    struct members *members = members_new(matches, signatures);
    members_add_fields(members, probe, mentions);
    uint32_t absent_offset = probe_add_private(probe, "u32");
    frame_add_private(probe);
    members_add_pointers(members, probe);
    for (guint i = 0; i < arguments->len && matches->len > 1; i++) {
        probe->tracepoint->fields[1 + i].absent_offset = absent_offset;
        probe->tracepoint->fields[1 + i].absent_mask = UINT32_C(1) << i;
    }
    for (guint i = 0; i < matches->len; i++)
        add_place(probe, &g_array_index(matches, struct match, i), i, arguments, &signatures[i],
                  members);
    members_free(members);
    if (matches->len == 1)
        warn_of_floats(probe, &g_array_index(matches, struct match, 0), mentions);
    join_pieces(probe, matches);
    return probe;
}
