/* The text of the source lines that a profile has time on, and of a few around each. */
#pragma once

#include "places.h"
#include "view.h"

/* Reads the files, appends the member `listings` to an open JSON object, and tells the reader. */
void listings_put(struct report *report, const struct stacks *stacks, const struct places *places,
                  GString *data);
