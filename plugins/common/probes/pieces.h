/* Functions that the compiler has split or inlined.
 *
 * GCC may move the body of `f` into `f.part.0`. What is left of `f` then calls or jumps to that
 * piece, and so do the callers into which it was inlined. */
#pragma once

#include "common/probes/lookup.h"
#include "common/probes/probe.h"

bool match_is_piece(const struct match *match);
/* A new array of those among `matches` that are pieces. */
GPtrArray *pieces_among(const GArray *matches);
/* Whether the match is a piece, or has one among `pieces`. */
bool pieces_involve(const GPtrArray *pieces, const struct match *match);
/* A number that a function shares with its pieces only. */
uint32_t pieces_identify(const GPtrArray *pieces, const struct match *match);
/* Makes the place at the start of a piece ignore the calls from the function's own beginning. */
void pieces_ignore_own_calls(struct place *place, const struct match *piece, const GArray *matches);
/* A new warning if some calls cannot be seen because they were inlined, or NULL. */
char *pieces_describe_inlining(const GArray *matches);
