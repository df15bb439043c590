/* The records of system calls and tracepoints. */
#include "capture.h"

#include "layouts.h"
#include "registers.h"

enum { CALL_NUMBER_OFFSET = 8, FIRST_ARGUMENT_OFFSET = 16, LOCATION_BITS = 16 };

void capture_header(struct code *code, const struct site *site)
{
    code_load(code, R1, LOCAL(host_tid), sizeof(uint32_t));
    code_apply(code, R1, BPF_LSH, CHAR_BIT * offsetof(struct header, host_tid));
    code_load(code, R2, LOCAL(site), WORD);
    code_combine(code, R1, BPF_OR, R2);
    code_store(code, AT(RECORD, 0), R1, WORD);
    code_set(code, SIZE, site->fixed_size);
}

/* ---- System calls ---------------------------------------------------------------------------- */

/* The verifier knows the type of what these helpers return, so the registers are read directly. */
void capture_call_registers(struct code *code, code_label if_32_bit)
{
    const struct saved_registers *registers = saved_registers();
    code_call(code, BPF_FUNC_get_current_task_btf);
    code_move(code, R1, R0);
    code_call(code, BPF_FUNC_task_pt_regs);
    code_move(code, R9, R0);
    code_load(code, R1, AT(R9, registers->mode), sizeof(uint16_t));
    code_apply(code, R1, BPF_AND, registers->mode_mask);
    code_jump(code, R1, BPF_JNE, registers->mode_64, if_32_bit);
}

void capture_call_number(struct code *code)
{
    code_load(code, R1, AT(R9, saved_registers()->call_number), sizeof(int32_t));
}

/* Where the fields end that are not read from the target's memory. */
static uint32_t end_of_arguments(const struct tracepoint *tracepoint)
{
    uint32_t end = FIRST_ARGUMENT_OFFSET;
    for (uint32_t i = 0; i < tracepoint->n_fields; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        if (field->shape == TRACEPOINT_NUMBER && !field->pointee.pointer)
            end = MAX(end, field->offset + field->size);
    }
    return MIN(whole_words(end), FIRST_ARGUMENT_OFFSET + SYSCALL_MAX_ARGUMENTS * WORD);
}

void capture_call(struct code *code, const struct site *site)
{
    uint32_t end = end_of_arguments(site->tracepoint);
    capture_header(code, site);
    code_apply(code, R2, BPF_AND, SYSCALL_NUMBERS - 1);
    code_store(code, AT(RECORD, CALL_NUMBER_OFFSET), R2, WORD);
    for (uint32_t i = 0; FIRST_ARGUMENT_OFFSET + i * WORD < end; i++)
        code_copy(code, AT(RECORD, FIRST_ARGUMENT_OFFSET + i * WORD),
                  site->kind == SITE_EXIT
                      ? AT(CONTEXT, WORD)
                      : AT(R9, saved_register_offset(saved_registers()->arguments[i])),
                  WORD);
    code_zero(code, AT(RECORD, end), site->fixed_size - end);
}

/* ---- Tracepoints ----------------------------------------------------------------------------- */

static void copy_context(struct code *code)
{
    code_move(code, R1, RECORD);
    code_move(code, R3, CONTEXT);
    code_call(code, BPF_FUNC_probe_read_kernel);
}

/* Raises R9 to the end of a field's data. */
static void reach_end_of(struct code *code, const struct tracepoint_field *field)
{
    code_label is_within = code_new_label(code);
    code_load(code, R1, AT(RECORD, field->offset), sizeof(uint32_t));
    code_move(code, R2, R1);
    code_apply(code, R2, BPF_RSH, LOCATION_BITS);
    code_narrow(code, R1, LOCATION_BITS, false);
    code_combine(code, R1, BPF_ADD, R2);
    if (field->shape == TRACEPOINT_REL_LOC)
        code_apply(code, R1, BPF_ADD, (int32_t)(field->offset + field->size));
    code_jump_on(code, R1, BPF_JLE, R9, is_within);
    code_move(code, R9, R1);
    code_place(code, is_within);
}

void capture_tracepoint(struct code *code, const struct site *site)
{
    const struct tracepoint *tracepoint = site->tracepoint;
    bool is_entry = g_str_has_prefix(tracepoint->name, SYSCALL_ENTRY_PREFIX);
    uint32_t copied = is_entry ? end_of_arguments(tracepoint) : site->fixed_size;
    code_set(code, R2, copied);
    copy_context(code);
    code_zero(code, AT(RECORD, copied), site->fixed_size - copied);
    if (is_entry || site->capacity == site->fixed_size) {
        capture_header(code, site);
        return;
    }
    code_label fits = code_new_label(code);
    code_set(code, R9, site->fixed_size);
    for (uint32_t i = 0; i < tracepoint->n_fields; i++)
        if (tracepoint->fields[i].shape == TRACEPOINT_DATA_LOC ||
            tracepoint->fields[i].shape == TRACEPOINT_REL_LOC)
            reach_end_of(code, &tracepoint->fields[i]);
    code_jump(code, R9, BPF_JLE, (int32_t)site->capacity, fits);
    code_set(code, R9, site->capacity);
    code_place(code, fits);
    code_move(code, R2, R9);
    copy_context(code);
    capture_header(code, site);
    code_move(code, SIZE, R9);
}

/* ---- The target's memory --------------------------------------------------------------------- */

static void mark_incomplete(struct code *code)
{
    code_store_number(code, IN_HEADER(is_incomplete), true, 1);
}

/* Into R9, and no more than `limit`. It leaves R3 alone. */
static void load_length(struct code *code, const struct site *site,
                        const struct tracepoint_field *field, int32_t limit)
{
    struct view view = view_of_site(site);
    uint32_t index = field - site->tracepoint->fields - field->pointee.length_back;
    code_label known = code_new_label(code), empty = code_new_label(code);
    code_set(code, R9, limit);
    if (!field->pointee.length_back || !view_has_word(&view, index))
        return;
    view_load_number(code, &view, index, known);
    if (view_number_type(&view, index).is_signed)
        code_jump(code, R1, BPF_JSLT, 0, empty);
    code_jump(code, R1, BPF_JGT, limit, known);
    code_move(code, R9, R1);
    code_goto(code, known);
    code_place(code, empty);
    code_set(code, R9, 0);
    code_place(code, known);
}

void capture_text(struct code *code, const struct site *site, const struct tracepoint_field *field)
{
    int32_t capacity = (int32_t)site_text_capacity(site, field);
    bool is_sized =
        field->pointee.length_back && (field->holds_nuls || field->declared.kind == PAV_BYTES);
    code_label failed = code_new_label(code), done = code_new_label(code);
    code_label is_read = code_new_label(code);
    code_jump(code, R3, BPF_JEQ, 0, done);
    load_length(code, site, field, capacity - 1);
    code_move(code, R1, RECORD);
    code_combine(code, R1, BPF_ADD, SIZE);
    code_move(code, R2, R9);
    if (is_sized) {
        code_call(code, BPF_FUNC_probe_read_user);
        code_jump(code, R0, BPF_JNE, 0, failed);
        code_move(code, R0, R9);
    } else {
        code_apply(code, R2, BPF_ADD, 1);
        code_call(code, BPF_FUNC_probe_read_user_str);
        code_jump(code, R0, BPF_JGT, capacity, failed);
        /* Older kernels count the NUL of every text but an empty one. */
        code_jump(code, R0, BPF_JNE, 0, is_read);
        code_set(code, R0, 1);
    }
    code_place(code, is_read);
    code_move(code, R1, R0);
    code_apply(code, R1, BPF_LSH, LOCATION_BITS);
    code_combine(code, R1, BPF_OR, SIZE);
    code_combine(code, SIZE, BPF_ADD, R0);
    code_store(code, AT(RECORD, field->offset), R1, sizeof(uint32_t));
    code_goto(code, done);
    code_place(code, failed);
    mark_incomplete(code);
    code_place(code, done);
}

/* From the structure at R3, which is noted beside it. One that has been read stays as it is. */
static void capture_member(struct code *code, const struct tracepoint_field *field)
{
    code_label failed = code_new_label(code), done = code_new_label(code);
    code_jump(code, R3, BPF_JEQ, 0, done);
    code_load(code, R1, AT(RECORD, field->pointers_offset), WORD);
    code_jump(code, R1, BPF_JNE, 0, done);
    code_move(code, R9, R3);
    code_apply(code, R3, BPF_ADD, (int32_t)field->pointee.offset);
    code_address(code, R1, AT(RECORD, field->offset));
    code_set(code, R2, field->size);
    code_call(code, BPF_FUNC_probe_read_user);
    code_jump(code, R0, BPF_JNE, 0, failed);
    code_store(code, AT(RECORD, field->pointers_offset), R9, WORD);
    code_goto(code, done);
    code_place(code, failed);
    mark_incomplete(code);
    code_place(code, done);
}

static void forget_texts(struct code *code, const struct site *site)
{
    for (uint32_t i = 0; i < site->tracepoint->n_fields; i++) {
        const struct tracepoint_field *field = &site->tracepoint->fields[i];
        if (field->shape == TRACEPOINT_DATA_LOC)
            code_store_number(code, AT(RECORD, field->offset), 0, sizeof(uint32_t));
    }
    code_store_number(code, IN_HEADER(is_incomplete), false, 1);
    code_set(code, SIZE, site->fixed_size);
}

void capture_pointees(struct code *code, const struct site *site)
{
    const struct tracepoint_field *fields = site->tracepoint->fields;
    forget_texts(code, site);
    for (const struct tracepoint_field *field = fields; field < fields + site->tracepoint->n_fields;
         field++) {
        if (!field->pointee.pointer || !site_reads(site, field))
            continue;
        code_load(code, R3, AT(RECORD, fields[field->pointee.pointer - 1].offset), WORD);
        if (field->shape == TRACEPOINT_DATA_LOC)
            capture_text(code, site, field);
        else
            capture_member(code, field);
    }
}

/* The kernel leaves the path on the new stack, just after the environment. */
bool capture_path_of_exec(struct code *code, const struct site *site)
{
    const struct tracepoint *tracepoint = site->tracepoint;
    struct member_layout mm, env_end;
    if (!layouts_find("task_struct", "mm", &mm) || !layouts_find("mm_struct", "env_end", &env_end))
        return false;
    forget_texts(code, site);
    for (const struct tracepoint_field *field = tracepoint->fields;
         field < tracepoint->fields + tracepoint->n_fields; field++) {
        if (!field->pointee.pointer || !site_reads(site, field))
            continue;
        if (tracepoint->fields[field->pointee.pointer - 1].offset != FIRST_ARGUMENT_OFFSET) {
            mark_incomplete(code);
            continue;
        }
        code_call(code, BPF_FUNC_get_current_task_btf);
        code_load(code, R1, AT(R0, mm.offset), WORD);
        code_load(code, R3, AT(R1, env_end.offset), WORD);
        capture_text(code, site, field);
    }
    return true;
}
