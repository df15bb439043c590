/* Conveniences on top of <pavcore/plugin.h>, in a static library that needs only libc. They are
 * compiled into each plugin, so they are no part of the ABI. None blocks unless it says so, and
 * they abort when memory runs out. */
#ifndef PAVCORE_HELPERS_H
#define PAVCORE_HELPERS_H

#include <pavcore/plugin.h>

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PAV_PRINTF(at) __attribute__((__format__(__printf__, at, (at) + 1)))

#define PAV_MICROSECOND INT64_C(1000)
#define PAV_MILLISECOND INT64_C(1000000)
#define PAV_SECOND INT64_C(1000000000)

/* ---- The instance ---------------------------------------------------------------------------- */

/* Gives the core a reason and returns PAV_ERROR, for `return pav_fail(...)`. */
PAV_PRINTF(2) int32_t pav_fail(struct pav_instance *self, const char *format, ...);
/* Likewise, pointing at the place where the user set `option`. */
PAV_PRINTF(3)
int32_t pav_fail_option(struct pav_instance *self, const char *option, const char *format, ...);
/* Gives the core a hint and returns PAV_NO. */
PAV_PRINTF(2) int32_t pav_decline(struct pav_instance *self, const char *format, ...);
PAV_PRINTF(3) void pav_log(struct pav_instance *self, uint32_t level, const char *format, ...);

/* An option's value, or false, 0 or NULL if it has none. Durations and sizes are integers. */
bool pav_option_bool(struct pav_instance *self, const char *name);
int64_t pav_option_int(struct pav_instance *self, const char *name);
double pav_option_float(struct pav_instance *self, const char *name);
const char *pav_option_text(struct pav_instance *self, const char *name);
/* Item `index` of a list, command or map; NULL past the last. */
const char *pav_option_item(struct pav_instance *self, const char *name, uint32_t index);

/* Adds to a counter from host->counter. */
void pav_count(uint64_t *counter, uint64_t amount);
/* CLOCK_MONOTONIC: the axis of a live run. */
int64_t pav_now(void);
/* Blocks for up to `timeout_ms` until the run is stopping, and says whether it is. */
bool pav_wait_for_stop(struct pav_instance *self, int timeout_ms);

/* ---- Values ---------------------------------------------------------------------------------- */

static inline struct pav_value pav_uint(uint64_t number)
{
    struct pav_value value = {PAV_UINT, 0, {0}};
    value.as.u = number;
    return value;
}

static inline struct pav_value pav_int(int64_t number)
{
    struct pav_value value = {PAV_INT, 0, {number}};
    return value;
}

static inline struct pav_value pav_bool(bool truth)
{
    struct pav_value value = {PAV_BOOL, 0, {truth}};
    return value;
}

static inline struct pav_value pav_float(double number)
{
    struct pav_value value = {PAV_FLOAT, 0, {0}};
    value.as.f = number;
    return value;
}

static inline struct pav_value pav_none(void)
{
    struct pav_value value = {PAV_NONE, 0, {0}};
    return value;
}

/* Borrows `text`. NULL gives an absent value. */
static inline struct pav_value pav_text(const char *text)
{
    struct pav_value value = pav_none();
    if (text) {
        value.kind = PAV_TEXT;
        value.length = (uint32_t)strlen(text);
        value.as.text = text;
    }
    return value;
}

static inline bool pav_is_number(const struct pav_value *value)
{
    return value->kind >= PAV_INT && value->kind <= PAV_BOOL;
}

/* Whether as.text and `length` are in use. */
static inline bool pav_is_string(const struct pav_value *value)
{
    return value->kind == PAV_TEXT || value->kind == PAV_BYTES;
}

/* Only for numbers. */
static inline double pav_to_double(const struct pav_value *value)
{
    if (value->kind == PAV_FLOAT)
        return value->as.f;
    return value->kind == PAV_UINT ? (double)value->as.u : (double)value->as.i;
}

/* Whether `left OP right`, by the rules of struct pav_test. */
bool pav_value_test(const struct pav_value *left, uint32_t op, const struct pav_value *right);
/* For tables. Equal numbers are one key whatever their kinds, as are absent values. */
uint64_t pav_keys_hash(const struct pav_value *keys, uint32_t count);
bool pav_keys_equal(const struct pav_value *left, const struct pav_value *right, uint32_t count);
/* The values with their text in one block, to be freed with free(). */
struct pav_value *pav_keys_copy(const struct pav_value *keys, uint32_t count);
/* The pav_operator that a symbol or word of the rule language stands for, or 0. */
uint32_t pav_operator_parse(const char *word);
const char *pav_operator_symbol(uint32_t op);

enum pav_dimension { PAV_PLAIN, PAV_DURATION, PAV_SIZE };

/* Reads `42`, `-1.5e3`, `0xff`, `64KiB` or `1.5 ms` into bytes or nanoseconds. The result is an
 * integer whenever it can be one. Returns NULL, or a static text that says what is wrong. */
const char *pav_quantity_parse(const char *text, struct pav_value *value,
                               enum pav_dimension *dimension);
/* Reads a rule's value for comparison with `field`: in the field's unit, or as text, which borrows
 * from `text` and lacks the NUL if `text` is in quotes. Returns as above. */
const char *pav_literal_parse(const char *text, const struct pav_field *field, uint32_t op,
                              struct pav_value *value);

#define PAV_NUMBER_TEXT 48
/* Writes a number for people, such as "1.25 ms" or "64 KiB", and returns `buffer`. */
const char *pav_number_format(const struct pav_value *value, const char *unit,
                              char buffer[PAV_NUMBER_TEXT]);

#define PAV_NOTATION_TEXT 256
/* Writes a value in a notation, such as "O_WRONLY|O_CREAT", and returns `buffer`. Returns NULL if
 * `notation` is NULL or has no word for the value. */
const char *pav_notation_format(const struct pav_notation *notation, const struct pav_value *value,
                                char buffer[PAV_NOTATION_TEXT]);
/* Reads the IP address in a value, with IPv4 mapped into IPv6. False if it holds none. */
bool pav_notation_address(const struct pav_notation *notation, const struct pav_value *value,
                          uint8_t address[16]);

/* ---- Events and rows ------------------------------------------------------------------------- */

/* A field's index, or -1. `power` also finds "power [W]". */
int32_t pav_event_field(const struct pav_event *event, const char *name);
int32_t pav_event_role(const struct pav_event *event, uint32_t role);
/* A row's value; never NULL, but absent if the event has no such field. */
const struct pav_value *pav_row_field(const struct pav_row *row, const char *name);
const struct pav_value *pav_row_role(const struct pav_row *row, uint32_t role);
/* A new stack that stands for a row's, for a detector's own events. If the row is NULL, it
 * resolves to one marked as lost. */
struct pav_stack *pav_stack_of_row(struct pav_instance *self, const struct pav_row *row);

/* Builds batches a row at a time, and emits each as it fills up. */
struct pav_writer;

struct pav_writer *pav_writer_new(struct pav_instance *self);
/* Does not flush. Takes NULL. */
void pav_writer_free(struct pav_writer *writer);
/* Copies a row with one value for each field; text need not end with a NUL. Takes over `stack`,
 * which may be NULL. Skips events that nobody wants. Blocks and returns as host->emit. */
int32_t pav_writer_add(struct pav_writer *writer, const struct pav_event *event, int64_t time,
                       const struct pav_value *values, struct pav_stack *stack);
/* Sets the pav_batch_flags of the batches from now on. Flush it first. */
void pav_writer_set_flags(struct pav_writer *writer, uint64_t flags);
/* Emits the rows so far. Call it before you wait, advance, report a loss or return. */
int32_t pav_writer_flush(struct pav_writer *writer);

/* ---- Text ------------------------------------------------------------------------------------ */

/* A copy to free() that is valid UTF-8 and safe on a terminal: control characters and stray bytes
 * become \n, \t or \xNN. With `keep_newlines`, line feeds stay. */
char *pav_text_printable(const char *text, size_t length, bool keep_newlines);
/* Whether a path is `-` or /dev/stdout. Opening the latter anew would empty a file behind it. */
bool pav_is_standard_output(const char *path);
/* Whether `name` is `pattern`, or matches it as a glob. */
bool pav_name_matches(const char *pattern, const char *name);
/* Whether a process that runs `program` with the first argument `argument` (may be NULL) goes by
 * `name`: with or without a folder, .exe or .dll, and seeing through `dotnet App.dll`. */
bool pav_process_matches(const char *name, const char *program, const char *argument);

/* Finds what a mistyped word was meant to be. Zero it, set `word`, and offer it the candidates. */
struct pav_guess {
    const char *word;
    const char *best; /* Borrowed from the candidates; NULL if none was close. */
    size_t distance;
};
void pav_guess_offer(struct pav_guess *guess, const char *candidate);

#ifdef __cplusplus
}
#endif

#endif
