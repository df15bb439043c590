#include "view.h"

enum { TEXT_KEY_WORDS = 8, LOCATION_BITS = 16 };

/* Where a field's value is. */
struct source {
    enum { OF_NOTHING, OF_RECORD, OF_TASK, OF_DURATION } kind;
    const struct tracepoint_field *field; /* In a record, */
    int32_t record;                       /* which starts this far from RECORD. */
    enum task_field task;
};

static struct source source_of(const struct view *view, uint32_t field)
{
    const struct site *site = view->site;
    uint32_t n_own = site->tracepoint->n_fields;
    if (field < n_own && view->lacks_pointees && site->tracepoint->fields[field].pointee.pointer)
        return (struct source){OF_NOTHING};
    if (field < n_own)
        return (struct source){OF_RECORD, &site->tracepoint->fields[field]};
    if (field < site->event->n_fields)
        return (struct source){OF_TASK, .task = field - n_own};
    if (g_str_equal(view->event->fields[field]->name, "duration"))
        return (struct source){OF_DURATION};
    const struct tracepoint *end = view->end->tracepoint;
    int32_t ret = tracepoint_find_field(end, "ret");
    if (ret < 0 || end->fields[ret].shape != TRACEPOINT_NUMBER)
        return (struct source){OF_NOTHING};
    return (struct source){OF_RECORD, &end->fields[ret], IN_PAIR(end).offset};
}

const struct tracepoint_field *view_own_field(const struct view *view, uint32_t field)
{
    return source_of(view, field).field;
}

static bool is_task(struct source source, enum task_field task)
{
    return source.kind == OF_TASK && source.task == task;
}

/* ---- Numbers --------------------------------------------------------------------------------- */

/* Whether `load_field` knows all that there is to decoding it, up to its label. */
static bool is_loadable(const struct tracepoint_field *field)
{
    struct tracepoint_field rest = *field;
    rest.labels = NULL;
    rest.absent_mask = rest.n_pointers = 0;
    rest.bias = 0;
    return field->shape == TRACEPOINT_NUMBER && tracepoint_field_is_plain(&rest) &&
           (field->declared.kind == PAV_INT || field->declared.kind == PAV_UINT);
}

static struct number_type type_of(const struct tracepoint_field *field)
{
    return (struct number_type){field->n_bits ? field->n_bits : CHAR_BIT * field->width,
                                field->declared.kind == PAV_INT,
                                field->absent_mask || field->n_pointers};
}

struct number_type view_number_type(const struct view *view, uint32_t field)
{
    struct source source = source_of(view, field);
    bool is_id = is_task(source, TASK_PID) || is_task(source, TASK_TID);
    if ((is_id || (source.field && source.field->pid_use)) && !view->site->has_host_pids)
        return (struct number_type){0};
    if (is_id || is_task(source, TASK_CPU))
        return (struct number_type){32, true};
    if (source.kind == OF_DURATION)
        return (struct number_type){64, true};
    return source.field && is_loadable(source.field) && !source.field->labels
               ? type_of(source.field)
               : (struct number_type){0};
}

static void load_flags(struct code *code, struct source source, uint32_t mask)
{
    code_load(code, R2, AT(RECORD, source.record + source.field->absent_offset), sizeof mask);
    code_apply(code, R2, BPF_AND, (int32_t)mask);
}

static void jump_if_absent(struct code *code, struct source source, code_label label)
{
    const struct tracepoint_field *field = source.field;
    if (field->absent_mask) {
        load_flags(code, source, field->absent_mask);
        code_jump(code, R2, BPF_JNE, 0, label);
    }
    for (uint32_t i = 0; i < field->n_pointers; i++) {
        code_load(code, R2, AT(RECORD, source.record + field->pointers_offset + i * WORD), WORD);
        code_jump(code, R2, BPF_JEQ, 0, label);
    }
}

static void load_field(struct code *code, struct source source, code_label if_absent)
{
    const struct tracepoint_field *field = source.field;
    struct number_type type = type_of(field);
    jump_if_absent(code, source, if_absent);
    code_load(code, R1, AT(RECORD, source.record + field->offset), field->size);
    code_apply(code, R1, BPF_RSH, field->low_bit);
    if (field->bias) {
        code_label unbiased = code_new_label(code);
        load_flags(code, source, field->bias_mask);
        code_jump(code, R2, BPF_JEQ, 0, unbiased);
        code_apply(code, R1, BPF_ADD, field->bias);
        code_place(code, unbiased);
    }
    code_narrow(code, R1, type.n_bits, type.is_signed);
}

void view_load_number(struct code *code, const struct view *view, uint32_t field,
                      code_label if_absent)
{
    struct source source = source_of(view, field);
    if (source.field) {
        load_field(code, source, if_absent);
    } else if (source.kind == OF_DURATION) {
        code_load(code, R1, IN_PAIR(duration), WORD);
    } else if (source.task != TASK_CPU) {
        code_load(code, R1, source.task == TASK_TID ? LOCAL(host_tid) : LOCAL(host_pid),
                  sizeof(uint32_t));
    } else if (view->end) {
        code_load(code, R1, IN_PAIR(cpu), sizeof(uint32_t));
    } else {
        code_call(code, BPF_FUNC_get_smp_processor_id);
        code_move(code, R1, R0);
    }
}

/* ---- Texts ----------------------------------------------------------------------------------- */

static bool is_string(struct source source)
{
    const struct tracepoint_field *field = source.field;
    return field && (field->shape == TRACEPOINT_DATA_LOC ||
                     (field->shape == TRACEPOINT_ARRAY && field->size > 0));
}

bool view_is_text(const struct view *view, uint32_t field)
{
    struct source source = source_of(view, field);
    return is_task(source, TASK_COMM) || (is_string(source) && !source.field->holds_nuls &&
                                          source.field->declared.kind == PAV_TEXT);
}

static void read_comm(struct code *code, struct address to)
{
    code_address(code, R1, to);
    code_set(code, R2, sizeof((struct frame){0}.comm));
    code_call(code, BPF_FUNC_get_current_comm);
}

void view_locate_text(struct code *code, const struct view *view, uint32_t field,
                      code_label if_absent)
{
    struct source source = source_of(view, field);
    if (!source.field) {
        read_comm(code, LOCAL(comm));
        code_address(code, R3, LOCAL(comm));
        code_set(code, R2, sizeof((struct frame){0}.comm));
        return;
    }
    if (source.field->shape == TRACEPOINT_ARRAY) {
        code_address(code, R3, AT(RECORD, source.field->offset));
        code_set(code, R2, source.field->size);
        return;
    }
    jump_if_absent(code, source, if_absent);
    code_load(code, R2, AT(RECORD, source.field->offset), sizeof(uint32_t));
    code_move(code, R1, R2);
    code_apply(code, R2, BPF_RSH, LOCATION_BITS);
    if (source.field->pointee.pointer)
        code_jump(code, R2, BPF_JEQ, 0, if_absent);
    code_apply(code, R1, BPF_AND, (1 << LOCATION_BITS) - 1);
    code_jump(code, R1, BPF_JGT, (int32_t)view->site->capacity, if_absent);
    code_move(code, R3, RECORD);
    code_combine(code, R3, BPF_ADD, R1);
}

/* ---- Keys ------------------------------------------------------------------------------------ */

/* The host's ids, and the numbers of labels, tell values apart as well as what they stand for. */
bool view_has_word(const struct view *view, uint32_t field)
{
    struct source source = source_of(view, field);
    return source.field ? is_loadable(source.field)
                        : is_task(source, TASK_PID) || is_task(source, TASK_TID) ||
                              is_task(source, TASK_CPU) || source.kind == OF_DURATION;
}

int view_key_words(const struct view *view, uint32_t field)
{
    struct source source = source_of(view, field);
    if (view_has_word(view, field))
        return 1;
    if (is_task(source, TASK_COMM) || is_task(source, TASK_CGROUP))
        return 2;
    if (is_string(source) && source.field->shape == TRACEPOINT_ARRAY)
        return (int)whole_words(source.field->size) / WORD;
    if (is_string(source))
        return TEXT_KEY_WORDS;
    if (source.field && source.field->shape == TRACEPOINT_CALL_NAME)
        return 1;
    return source.field && source.field->shape == TRACEPOINT_CONSTANT ? 0 : -1;
}

/* With a hierarchy of version 1, the id says too little. So the process comes with it. */
static void store_cgroup(struct code *code, struct address to)
{
    code_call(code, BPF_FUNC_get_current_cgroup_id);
    code_store(code, to, R0, WORD);
    code_load(code, R0, LOCAL(host_pid), sizeof(uint32_t));
    code_store(code, AT(to.base, to.offset + WORD), R0, WORD);
}

/* The last byte of a text of varying length has that length. */
static void store_string(struct code *code, const struct view *view, uint32_t field,
                         struct address to, code_label otherwise)
{
    int32_t size = view_key_words(view, field) * WORD;
    code_zero(code, to, size);
    view_locate_text(code, view, field, otherwise);
    if (view_own_field(view, field)->shape == TRACEPOINT_DATA_LOC) {
        code_jump(code, R2, BPF_JGE, size, otherwise);
        code_store(code, AT(to.base, to.offset + size - 1), R2, 1);
    }
    code_address(code, R1, to);
    code_call(code, BPF_FUNC_probe_read_kernel);
}

void view_store_key(struct code *code, const struct view *view, uint32_t field, struct address to,
                    code_label otherwise)
{
    struct source source = source_of(view, field);
    if (view_has_word(view, field)) {
        view_load_number(code, view, field, otherwise);
        code_store(code, to, R1, WORD);
    } else if (is_task(source, TASK_COMM)) {
        read_comm(code, to);
    } else if (!source.field) {
        store_cgroup(code, to);
    } else if (is_string(source)) {
        store_string(code, view, field, to, otherwise);
    } else if (source.field->shape == TRACEPOINT_CALL_NAME) {
        code_load(code, R1, AT(RECORD, source.field->offset), source.field->size);
        code_store(code, to, R1, WORD);
    }
}
