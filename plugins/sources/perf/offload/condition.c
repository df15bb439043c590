/* Compiles conditions. The core tests every row again, so a test that the kernel cannot make is
 * taken to come out in whichever way lets the row through. */
#include <math.h>

#include "view.h"

__extension__ typedef __int128 wide;

/* Arithmetic is done on operands below the first, with results below the second. In that range a
 * double orders a quotient among the integers as the exact one does. */
#define MAX_OPERAND (INT64_C(1) << 40)
#define MAX_RESULT (INT64_C(1) << 52)

struct branch {
    code_label yes, no, unsure;
};

static uint8_t jump_for(uint32_t op, bool is_signed)
{
    switch (op) {
    case PAV_EQUAL:
        return BPF_JEQ;
    case PAV_NOT_EQUAL:
        return BPF_JNE;
    case PAV_LESS:
        return is_signed ? BPF_JSLT : BPF_JLT;
    case PAV_LESS_EQUAL:
        return is_signed ? BPF_JSLE : BPF_JLE;
    case PAV_GREATER:
        return is_signed ? BPF_JSGT : BPF_JGT;
    default:
        return is_signed ? BPF_JSGE : BPF_JGE;
    }
}

static bool is_constant(const struct pav_expression *expression)
{
    return expression->kind == PAV_EXPRESSION_CONSTANT;
}

static bool is_integer(const struct pav_value *value)
{
    return value->kind == PAV_INT || value->kind == PAV_UINT;
}

/* ---- A field and a constant ------------------------------------------------------------------ */

static struct pav_value extreme_of(struct number_type type, bool is_highest)
{
    uint64_t highest = UINT64_MAX >> (64 - type.n_bits + type.is_signed);
    return is_highest ? pav_uint(highest) : pav_int(type.is_signed ? -(int64_t)highest - 1 : 0);
}

/* Of R1, with a number that may be a fraction, or beyond all that R1 can hold. */
static void compare(struct code *code, struct number_type type, uint32_t op,
                    const struct pav_value *constant, struct branch branch)
{
    struct pav_value lowest = extreme_of(type, false), highest = extreme_of(type, true);
    bool is_float = constant->kind == PAV_FLOAT;
    if (!pav_value_test(constant, PAV_GREATER_EQUAL, &lowest) ||
        !pav_value_test(constant, PAV_LESS_EQUAL, &highest) ||
        (is_float && op <= PAV_NOT_EQUAL && constant->as.f != floor(constant->as.f))) {
        code_goto(code, pav_value_test(&lowest, op, constant) ? branch.yes : branch.no);
        return;
    }
    bool rounds_down = op == PAV_GREATER || op == PAV_LESS_EQUAL;
    code_set(code, R2,
             is_float ? (int64_t)(wide)(rounds_down ? floor(constant->as.f) : ceil(constant->as.f))
                      : constant->as.i);
    code_jump_on(code, R1, jump_for(op, type.is_signed), R2, branch.yes);
    code_goto(code, branch.no);
}

static bool test_number(struct code *code, const struct view *view,
                        const struct pav_expression *test, struct branch branch)
{
    const struct pav_expression *value = test->left, *mask = NULL;
    if (value->kind == PAV_EXPRESSION_BIT_AND && is_constant(value->right) &&
        is_integer(&value->right->constant)) {
        mask = value->right;
        value = value->left;
    }
    const struct pav_value *constant = &test->right->constant;
    if (value->kind != PAV_EXPRESSION_FIELD || !is_constant(test->right) ||
        !pav_is_number(constant) || !view_number_type(view, value->field).n_bits)
        return false;
    view_load_number(code, view, value->field, branch.no);
    if (mask) {
        code_set(code, R2, mask->constant.as.i);
        code_combine(code, R1, BPF_AND, R2);
    }
    compare(code, mask ? (struct number_type){64} : view_number_type(view, value->field), test->op,
            constant, branch);
    return true;
}

/* Whether the text starts with these bytes or, if `is_whole`, consists of them. */
static void match_start(struct code *code, const struct view *view, uint32_t field,
                        const char *bytes, int32_t length, bool is_whole, struct branch branch,
                        code_label if_absent)
{
    const struct tracepoint_field *own = view_own_field(view, field);
    int32_t room = !own                             ? (int32_t)sizeof((struct frame){0}.comm)
                   : own->shape == TRACEPOINT_ARRAY ? (int32_t)own->size
                                                    : MAX_COMPARED;
    view_locate_text(code, view, field, if_absent);
    code_jump(code, R2, BPF_JLT, length, branch.no);
    for (int32_t i = 0; i < MIN(length, room); i++) {
        code_load(code, R1, AT(R3, i), 1);
        code_jump(code, R1, BPF_JNE, (uint8_t)bytes[i], branch.no);
    }
    if (is_whole && length < room) {
        code_jump(code, R2, BPF_JEQ, length, branch.yes);
        code_load(code, R1, AT(R3, length), 1);
        code_jump(code, R1, BPF_JNE, 0, branch.no);
    }
    code_goto(code, branch.yes);
}

static bool test_text(struct code *code, const struct view *view, const struct pav_expression *test,
                      struct branch branch)
{
    const struct pav_value *constant = &test->right->constant;
    if (test->left->kind != PAV_EXPRESSION_FIELD || !is_constant(test->right))
        return false;
    const struct tracepoint_field *own = view_own_field(view, test->left->field);
    if (own && own->shape == TRACEPOINT_CONSTANT) {
        code_goto(code,
                  pav_value_test(&own->constant, test->op, constant) ? branch.yes : branch.no);
        return true;
    }
    if (!view_is_text(view, test->left->field) || constant->kind != PAV_TEXT ||
        constant->length >= MAX_COMPARED || strlen(constant->as.text) != constant->length ||
        (test->op > PAV_NOT_EQUAL && test->op != PAV_GLOB))
        return false;
    const char *text = constant->as.text;
    size_t length = test->op == PAV_GLOB ? strcspn(text, "*?[\\") : constant->length;
    if (text[length] && !g_str_equal(text + length, "*"))
        return false;
    struct branch opposite = {branch.no, branch.yes};
    match_start(code, view, test->left->field, text, (int32_t)length, !text[length],
                test->op == PAV_NOT_EQUAL ? opposite : branch, branch.no);
    return true;
}

/* ---- Arithmetic ------------------------------------------------------------------------------ */

static wide magnitude_of(const struct pav_value *value)
{
    return value->kind == PAV_UINT ? (wide)value->as.u : ABS((wide)value->as.i);
}

/* How large a value may get; MAX_RESULT or more if the kernel cannot work it out. */
static wide bound_of(const struct view *view, const struct pav_expression *value, unsigned depth)
{
    if (is_constant(value))
        return is_integer(&value->constant) ? magnitude_of(&value->constant) : MAX_RESULT;
    if (value->kind == PAV_EXPRESSION_FIELD) {
        unsigned n_bits = view_number_type(view, value->field).n_bits;
        return n_bits ? MIN((wide)1 << n_bits, MAX_OPERAND) : MAX_RESULT;
    }
    if (value->kind < PAV_EXPRESSION_ADD || value->kind > PAV_EXPRESSION_MULTIPLY ||
        depth == MAX_OPERANDS)
        return MAX_RESULT;
    wide left = bound_of(view, value->left, depth + 1), right = bound_of(view, value->right, depth);
    if (left >= MAX_RESULT || right >= MAX_RESULT)
        return MAX_RESULT;
    return value->kind == PAV_EXPRESSION_MULTIPLY ? left * right : left + right;
}

static struct address operand_at(unsigned depth)
{
    return AT(FP, LOCAL(operands).offset + (int32_t)(depth * WORD));
}

/* Into R1. The operands below `depth` are in use. */
static void calculate(struct code *code, const struct view *view,
                      const struct pav_expression *value, unsigned depth, struct branch branch)
{
    if (is_constant(value)) {
        code_set(code, R1, value->constant.as.i);
    } else if (value->kind == PAV_EXPRESSION_FIELD) {
        bool is_signed = view_number_type(view, value->field).is_signed;
        view_load_number(code, view, value->field, branch.no);
        code_set(code, R2, MAX_OPERAND);
        code_jump_on(code, R1, is_signed ? BPF_JSGE : BPF_JGE, R2, branch.unsure);
        code_set(code, R2, -MAX_OPERAND);
        code_jump_on(code, R1, BPF_JSLE, R2, branch.unsure);
    } else {
        calculate(code, view, value->right, depth, branch);
        code_store(code, operand_at(depth), R1, WORD);
        calculate(code, view, value->left, depth + 1, branch);
        code_load(code, R2, operand_at(depth), WORD);
        code_combine(code, R1,
                     value->kind == PAV_EXPRESSION_ADD        ? BPF_ADD
                     : value->kind == PAV_EXPRESSION_SUBTRACT ? BPF_SUB
                                                              : BPF_MUL,
                     R2);
    }
}

/* If `*value` is divided by a positive constant, it becomes the dividend. Returns that, or else 1.
 */
static int32_t split_divisor(const struct pav_expression **value)
{
    const struct pav_expression *divisor = (*value)->right;
    if ((*value)->kind != PAV_EXPRESSION_DIVIDE || !is_constant(divisor) ||
        !is_integer(&divisor->constant) || divisor->constant.as.i < 1 ||
        divisor->constant.as.i > INT32_MAX)
        return 1;
    *value = (*value)->left;
    return (int32_t)divisor->constant.as.i;
}

static bool test_arithmetic(struct code *code, const struct view *view,
                            const struct pav_expression *test, struct branch branch)
{
    const struct pav_expression *left = test->left, *right = test->right;
    int32_t under_left = split_divisor(&left);
    int32_t under_right = under_left == 1 ? split_divisor(&right) : 1;
    if (MIN(bound_of(view, left, 1), MAX_RESULT) * under_right >= MAX_RESULT ||
        MIN(bound_of(view, right, 0), MAX_RESULT) * under_left >= MAX_RESULT)
        return false;
    calculate(code, view, right, 0, branch);
    code_apply(code, R1, BPF_MUL, under_left);
    code_store(code, operand_at(0), R1, WORD);
    calculate(code, view, left, 1, branch);
    code_apply(code, R1, BPF_MUL, under_right);
    code_load(code, R2, operand_at(0), WORD);
    code_jump_on(code, R1, jump_for(test->op, true), R2, branch.yes);
    code_goto(code, branch.no);
    return true;
}

/* ---- Conditions ------------------------------------------------------------------------------ */

static bool reads_pointee(const struct view *view, const struct pav_expression *value)
{
    if (!value || value->kind != PAV_EXPRESSION_FIELD)
        return value && (reads_pointee(view, value->left) || reads_pointee(view, value->right));
    const struct tracepoint_field *own = view_own_field(view, value->field);
    return own && own->pointee.pointer;
}

static enum certainty emit_test(struct code *code, const struct view *view,
                                const struct pav_expression *test, struct branch branch)
{
    if (reads_pointee(view, test)) {
        code_load(code, R1, IN_HEADER(is_incomplete), 1);
        code_jump(code, R1, BPF_JNE, 0, branch.unsure);
    }
    bool is_test = test->kind == PAV_EXPRESSION_TEST && test->op <= PAV_GLOB;
    bool is_order = is_test && test->op != PAV_GLOB;
    if ((is_order && test_number(code, view, test, branch)) ||
        (is_test && test_text(code, view, test, branch)))
        return CERTAIN_ALWAYS;
    if (is_order && test_arithmetic(code, view, test, branch))
        return CERTAIN_SOMETIMES;
    code_goto(code, branch.unsure);
    return CERTAIN_NEVER;
}

/* `branch.unsure` is one of the other two. */
static enum certainty emit(struct code *code, const struct view *view,
                           const struct pav_expression *condition, struct branch branch)
{
    if (!condition) {
        code_goto(code, branch.yes);
        return CERTAIN_ALWAYS;
    }
    if (condition->kind == PAV_EXPRESSION_NOT)
        return emit(code, view, condition->left,
                    (struct branch){branch.no, branch.yes, branch.unsure});
    if (condition->kind != PAV_EXPRESSION_AND && condition->kind != PAV_EXPRESSION_OR)
        return emit_test(code, view, condition, branch);

    struct branch first = branch;
    code_label second = code_new_label(code);
    *(condition->kind == PAV_EXPRESSION_AND ? &first.yes : &first.no) = second;
    first.unsure = branch.unsure == branch.yes ? first.yes : first.no;
    enum certainty left = emit(code, view, condition->left, first);
    code_place(code, second);
    enum certainty right = emit(code, view, condition->right, branch);
    return left == right ? left : CERTAIN_SOMETIMES;
}

enum certainty condition_certainty(const struct view *view, const struct pav_expression *condition)
{
    struct code trial;
    code_init(&trial);
    code_label yes = code_new_label(&trial), no = code_new_label(&trial);
    enum certainty certainty = emit(&trial, view, condition, (struct branch){yes, no, yes});
    code_clear(&trial);
    return certainty;
}

void condition_require(struct code *code, const struct view *view, const struct clause *clause,
                       code_label no)
{
    const struct pav_expression *parts[] = {clause->limit, clause->condition};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        code_label yes = code_new_label(code);
        emit(code, view, parts[i], (struct branch){yes, no, yes});
        code_place(code, yes);
    }
}

void condition_any(struct code *code, const struct view *view, const GArray *clauses,
                   code_label yes)
{
    for (guint i = 0; i < clauses->len; i++) {
        code_label next = code_new_label(code);
        condition_require(code, view, &g_array_index(clauses, struct clause, i), next);
        code_goto(code, yes);
        code_place(code, next);
    }
}
