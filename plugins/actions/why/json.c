/* An explanation as JSON. */
#include "explanation.h"

#include "common/output/json.h"
#include "common/output/records.h"

static void put_stack(GString *json, const struct call *stack)
{
    g_autofree struct pav_frames *frames = call_frames(stack);
    records_put_frames(json, frames);
}

static void put_actor(GString *json, const struct actor *thread)
{
    json_put_member(json, "pid", thread->pid > 0 ? pav_int(thread->pid) : pav_none());
    json_put_member(json, "tid", thread->tid >= 0 ? pav_int(thread->tid) : pav_none());
    json_put_member(json, "comm", pav_text(thread->comm));
}

static void put_parts(GString *json, const struct explanation *explanation, const GArray *parts);

static void put_waker(GString *json, const struct explanation *explanation, const struct part *part)
{
    const struct waker *waker = part_waker(part);
    json_put_member(json, "interrupt", pav_text(interrupt_kind(&part->wait->waker)));
    if (!waker)
        return;
    json_put_key(json, "waker");
    g_string_append_c(json, '{');
    put_actor(json, &waker->thread);
    put_stack(json, waker->stack);
    g_autoptr(GArray) meanwhile = explanation ? explanation_meanwhile(explanation, part) : NULL;
    if (meanwhile) {
        json_put_key(json, "meanwhile");
        put_parts(json, NULL, g_array_set_size(meanwhile, MIN(meanwhile->len, 2)));
    }
    g_string_append_c(json, '}');
}

static void put_rival(GString *json, const struct span *wait)
{
    if (wait->flags & WAIT_THROTTLED) {
        json_put_member(json, "cause", pav_text("cpu-limit"));
    } else if (wait->behind.tid != TIMELINE_IDLE_TID && *wait->behind.comm) {
        json_put_key(json, "behind");
        g_string_append_c(json, '{');
        put_actor(json, &wait->behind);
        g_string_append_c(json, '}');
    }
}

/* With no explanation, the wakers are not followed any further. */
static void put_parts(GString *json, const struct explanation *explanation, const GArray *parts)
{
    static const char *const states[] = {"running", "runnable", "blocked", "unknown"};
    g_string_append_c(json, '[');
    for (guint i = 0; i < parts->len; i++) {
        const struct part *part = part_at(parts, i);
        const struct call *place = find_place(part->stack);
        g_autofree char *summary = part_describe(part);
        json_put_next(json);
        g_string_append_c(json, '{');
        json_put_member(json, "state", pav_text(states[part->state]));
        json_put_member(json, "duration", pav_int(part->duration));
        json_put_member(json, "summary", pav_text(summary));
        json_put_member(json, "function", pav_text(place ? place->frame.function : NULL));
        json_put_member(json, "cause", pav_text(part->cause ? part->cause->name : NULL));
        json_put_member(json, "waits", part->n_waits ? pav_uint(part->n_waits) : pav_none());
        put_stack(json, part->stack);
        if (part->wait && part->state == STATE_BLOCKED)
            put_waker(json, explanation, part);
        else if (part->wait)
            put_rival(json, part->wait);
        g_string_append_c(json, '}');
    }
    g_string_append_c(json, ']');
}

void explanation_put_json(GString *json, const struct explanation *explanation)
{
    put_parts(json, explanation, explanation->parts);
}
