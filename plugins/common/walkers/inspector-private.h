/* Makes the walkers' steps work in user space. */
#pragma once

#define WALK_REPEAT(times, step, walk)                                                             \
    do {                                                                                           \
        struct walk *argument = (walk);                                                            \
        for (uint32_t turn = 0; turn < (times) && step(turn, &argument) == WALK_GO_ON; turn++)     \
            continue;                                                                              \
    } while (0)

#include "inspector.h"
#include "steps.h"

struct inspector {
    struct walk walk; /* First. */
    struct functions *functions;
    memory_reader read;
    struct subject *subject; /* The one that is being read. */
};

/* Returns the walk, made ready for the subject. */
struct walk *inspector_turn_to(struct inspector *inspector, struct subject *subject);
/* Adds a description of the subject's to the functions, with its lines. */
void inspector_add_function(struct inspector *inspector,
                            const struct walk_description *description);
/* The line at a character of a Script; 0 if unknown. */
uint32_t v8_script_line(struct inspector *inspector, uint64_t script, int32_t character);

static inline bool walk_read(struct walk *walk, uint64_t address, void *buffer, uint32_t size)
{
    const struct inspector *inspector = (struct inspector *)walk;
    if (!size || inspector->read(inspector->subject->pid, address, buffer, size) == 0)
        return true;
    memset(buffer, 0, size);
    return false;
}

static inline bool walk_is_described(struct walk *walk, uint64_t function)
{
    return functions_has_fresh(((struct inspector *)walk)->functions, function);
}

static inline void walk_send_description(struct walk *walk)
{
    inspector_add_function((struct inspector *)walk, &walk->description);
}
