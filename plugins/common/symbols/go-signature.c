/* Where a Go function's arguments and results are, by the rules of Go's internal ABI: a value goes
 * into registers word by word if all of it fits, and otherwise onto the stack. */
#include <dwarf.h>

#include "common/symbols/binary-private.h"
#include "common/symbols/go.h"
#include "common/symbols/types.h"

#define WORD 8
#define NO_DICTIONARY (-1)
/* Nothing but DWARF tells how many there are. This holds a string and an error. */
#define UNKNOWN_RESULT_WORDS 4

/* A value, taken apart. */
struct value {
    struct signature words; /* The `place` of each is its offset in the value. */
    unsigned n_integers, n_floats;
    uint64_t size, alignment;
    bool needs_stack;
};

struct frame {
    struct binary *binary;
    unsigned n_integers, n_floats; /* The registers that are taken. */
    uint64_t stack_size;           /* Of the values on the stack. */
    uint64_t spill_size;           /* Of the room to save the others in. */
    struct signature in_registers, on_stack;
};

static void append(struct signature *signature, struct parameter parameter)
{
    if (signature->n_parameters < SIGNATURE_MAX_PARAMETERS)
        signature->parameters[signature->n_parameters++] = parameter;
}

static uint64_t round_up(uint64_t size, uint64_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

/* ---- Taking a value apart -------------------------------------------------------------------- */

/* The first word of a string, a slice or an interface stands for the whole. */
static const char *name_member(struct binary *binary, const char *whole, Dwarf_Die *member)
{
    static const char *const firsts[] = {"str", "array", "tab", "_type", NULL};
    const char *name = dwarf_diename(member);
    if (!whole || !name)
        return NULL;
    if (!die_number(member, DW_AT_data_member_location) && g_strv_contains(firsts, name))
        return whole;
    g_autofree char *joined = g_strconcat(whole, "_", name, NULL);
    return binary_keep_text(binary, joined);
}

static void add_scalar(struct value *value, Dwarf_Die *die, Dwarf_Die *type, struct parameter word)
{
    struct parameter described = die_describe(die);
    uint64_t size = die_number(type, DW_AT_byte_size);
    if (described.is_float) {
        unsigned n_parts = die_number(type, DW_AT_encoding) == DW_ATE_complex_float ? 2 : 1;
        value->n_floats += n_parts;
        value->alignment = MAX(value->alignment, MIN(size / n_parts, WORD));
        return;
    }
    /* What is left is a function, which is a pointer to its closure. */
    word.size = described.size ? described.size : WORD;
    word.is_pointer = described.is_pointer || !described.size;
    word.is_signed = described.is_signed;
    value->n_integers++;
    value->alignment = MAX(value->alignment, word.size);
    append(&value->words, word);
}

/* `word` has the name and the offset of `die`, which is anything with a type. */
static void take_apart(struct binary *binary, struct value *value, Dwarf_Die *die,
                       struct parameter word, int depth)
{
    Dwarf_Die type, child;
    if (depth == MAX_TYPE_DEPTH || value->n_integers > UINT8_MAX || !die_plain_type(die, &type)) {
        value->needs_stack = true;
    } else if (type_is_record(&type)) {
        for (int end = dwarf_child(&type, &child); !end; end = dwarf_siblingof(&child, &child))
            take_apart(binary, value, &child,
                       (struct parameter){
                           name_member(binary, word.name, &child),
                           .place = word.place + die_number(&child, DW_AT_data_member_location),
                       },
                       depth + 1);
    } else if (dwarf_tag(&type) == DW_TAG_array_type) {
        Dwarf_Word length = dwarf_child(&type, &child) == 0 ? die_number(&child, DW_AT_count) : 0;
        struct value element = *value;
        take_apart(binary, &element, &type, word, depth + 1);
        if (length == 1)
            *value = element;
        value->alignment = element.alignment;
        value->needs_stack |= length > 1;
    } else {
        add_scalar(value, die, &type, word);
    }
}

static struct value value_of(struct binary *binary, Dwarf_Die *parameter)
{
    struct value value = {.alignment = 1};
    take_apart(binary, &value, parameter, (struct parameter){dwarf_diename(parameter)}, 0);
    Dwarf_Die type;
    if (die_plain_type(parameter, &type))
        value.size = type_is_pointer(&type) ? WORD : die_number(&type, DW_AT_byte_size);
    return value;
}

/* ---- Giving it a place ----------------------------------------------------------------------- */

static void assign(struct frame *frame, struct value value)
{
    const struct go_registers *registers = &frame->binary->arch->go;
    bool fits = value.size && !value.needs_stack &&
                frame->n_integers + value.n_integers <= registers->n_arguments &&
                frame->n_floats + value.n_floats <= registers->n_float_arguments;
    uint64_t *used = fits ? &frame->spill_size : &frame->stack_size;
    uint64_t start = round_up(*used, value.alignment);
    *used = start + value.size;
    for (unsigned i = 0; i < value.words.n_parameters; i++) {
        struct parameter word = value.words.parameters[i];
        word.on_stack = !fits;
        /* The word at the sp is for a return address, with a link register too. */
        word.place = fits ? registers->arguments[frame->n_integers++] : WORD + start + word.place;
        if (fits || *used < UINT16_MAX - WORD)
            append(fits ? &frame->in_registers : &frame->on_stack, word);
    }
    frame->n_floats += fits ? value.n_floats : 0;
}

static struct value dictionary(void)
{
    struct value value = {.n_integers = 1, .size = WORD, .alignment = WORD};
    append(&value.words, (struct parameter){.size = WORD, .is_pointer = true});
    return value;
}

/* A generic function is also given a dictionary of its types, which DWARF does not list. */
static int dictionary_position(const struct go_table *table, const struct go_function *function)
{
    const char *after_types = strrchr(function->name, ']');
    bool is_method = after_types && after_types[1];
    return after_types ? is_method && !table->is_before_1_20 : NO_DICTIONARY;
}

static void assign_all(struct frame *frame, Dwarf_Die *function, bool results, int dictionary_at)
{
    Dwarf_Die child;
    if (dictionary_at == 0)
        assign(frame, dictionary());
    int count = 0;
    for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child)) {
        Dwarf_Attribute attribute;
        bool is_result = false;
        dwarf_formflag(dwarf_attr_integrate(&child, DW_AT_variable_parameter, &attribute),
                       &is_result);
        if (dwarf_tag(&child) != DW_TAG_formal_parameter || is_result != results)
            continue;
        assign(frame, value_of(frame->binary, &child));
        if (++count == dictionary_at)
            assign(frame, dictionary());
    }
}

/* DWARF leaves out some parameters, which would shift the others. So its account has to add up to
 * the size that the runtime knows. */
static bool read_words(struct binary *binary, const struct go_function *function, bool results,
                       int dictionary_at, struct signature *words)
{
    Dwarf_Die die;
    if (!debug_function(binary, function->start, &die))
        return false;
    struct frame in = {binary};
    assign_all(&in, &die, false, dictionary_at);
    struct frame out = {binary, .stack_size = round_up(in.stack_size, WORD)};
    assign_all(&out, &die, true, NO_DICTIONARY);
    if (round_up(out.stack_size, WORD) + round_up(in.spill_size, WORD) != function->arguments_size)
        return false;
    const struct frame *frame = results ? &out : &in;
    *words = frame->in_registers;
    for (unsigned i = 0; i < frame->on_stack.n_parameters; i++)
        append(words, frame->on_stack.parameters[i]);
    return true;
}

static void list_words(struct binary *binary, const struct function *function, bool results,
                       struct signature *words)
{
    *words = (struct signature){0};
    struct go_function found;
    if (!go_uses_registers(binary, function) ||
        !go_function_at(binary, function->address, &found) ||
        read_words(binary, &found, results, NO_DICTIONARY, words) ||
        read_words(binary, &found, results, dictionary_position(go_table_of(binary), &found),
                   words))
        return;
    const struct go_registers *registers = &binary->arch->go;
    unsigned count =
        results ? UNKNOWN_RESULT_WORDS : go_count_argument_words(go_table_of(binary), &found);
    /* Most integers are signed, and no pointer is so large that it would look negative. */
    for (unsigned i = 0; i < MIN(count, registers->n_arguments); i++)
        append(words, (struct parameter){
                          .size = WORD, .is_signed = true, .place = registers->arguments[i]});
}

void go_arguments(struct binary *binary, const struct function *function, struct signature *words)
{
    list_words(binary, function, false, words);
}

void go_results(struct binary *binary, const struct function *function, struct signature *words)
{
    list_words(binary, function, true, words);
}
