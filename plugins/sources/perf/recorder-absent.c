/* For a build without libbpf. */
#include "recorder.h"

struct recorder *recorder_new(struct stream *stream, const struct timeline_events *events,
                              uint32_t stack_size)
{
    return NULL;
}

void recorder_free(struct recorder *recorder)
{
}

bool recorder_start(struct recorder *recorder, const struct session *session, GError **error)
{
    return true;
}

void recorder_drain(struct recorder *recorder)
{
}

void recorder_stop(struct recorder *recorder)
{
}
