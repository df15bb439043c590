/* Code that makes an event's record, at RECORD, and sets SIZE. It may clobber R9 too. */
#pragma once

#include "view.h"

/* Fills in the header, and leaves the site's number in R2. */
void capture_header(struct code *code, const struct site *site);
/* Appends the text at R3 in the target's memory. The field has to be zero, and stays so for NULL.
 */
void capture_text(struct code *code, const struct site *site, const struct tracepoint_field *field);

/* In a raw tracepoint of system calls: points R9 at the user's registers, and jumps if they are a
 * 32-bit program's, whose numbers mean other calls. */
void capture_call_registers(struct code *code, code_label if_32_bit);
/* Then loads the call's number into R1. */
void capture_call_number(struct code *code);
/* Each makes the record, but for its pointees. That of a system call needs its registers in R9. */
void capture_call(struct code *code, const struct site *site);
void capture_tracepoint(struct code *code, const struct site *site);

/* Adds what a system call's arguments point to. */
void capture_pointees(struct code *code, const struct site *site);
/* Once execve has succeeded, adds its path alone. False if the kernel's BTF does not lead to it. */
bool capture_path_of_exec(struct code *code, const struct site *site);

/* ---- fetch.c --------------------------------------------------------------------------------- */

/* Why no program can fetch the probe's values; NULL if one can. */
const char *capture_probe_obstacle(const struct probe *probe);
void capture_probe(struct code *code, const struct site *site);
/* For a program that may sleep: faults in the first page or two of each text. */
void capture_touch_texts(struct code *code, const struct site *site);
