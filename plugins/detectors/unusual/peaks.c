#include "peaks.h"

static void ranking_add(struct ranking *ranking, double value)
{
    if (ranking->count == MAX_PEAKS && value <= ranking->values[MAX_PEAKS - 1])
        return;
    uint32_t at = ranking->count < MAX_PEAKS ? ranking->count++ : MAX_PEAKS - 1;
    for (; at > 0 && ranking->values[at - 1] < value; at--)
        ranking->values[at] = ranking->values[at - 1];
    ranking->values[at] = value;
}

void peaks_close(struct peaks *peaks)
{
    ranking_add(&peaks->highest, peaks->rising);
    ranking_add(&peaks->recent, peaks->rising);
    peaks->length = 0;
}

void peaks_age(struct peaks *peaks)
{
    peaks->highest = peaks->recent;
    peaks->recent.count = 0;
}
