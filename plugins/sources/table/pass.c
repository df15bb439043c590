#include "pass.h"

#include <inttypes.h>

enum { LONGEST_QUOTE = 60 };

char *pass_describe_entry(const struct pass *pass, const struct record *record,
                          const struct entry *entry)
{
    return g_strdup_printf("%s:%" PRIu64 ": \"%.*s\" in column %s", pass->file->name, record->line,
                           (int)MIN(entry->length, LONGEST_QUOTE), entry->text,
                           entry->column->name);
}

bool count_first(uint64_t *counter, bool *warned)
{
    bool first = !*warned;
    pav_count(counter, 1);
    *warned = true;
    return first;
}

void pass_skip_row(struct pass *pass, uint64_t line, const char *problem)
{
    if (count_first(pass->reader->bad_rows, &pass->warned_of_row))
        pav_log(pass->self, PAV_LOG_WARNING,
                "%s:%" PRIu64 ": %s; such rows are skipped, and counted as bad-rows",
                pass->file->name, line, problem);
}
