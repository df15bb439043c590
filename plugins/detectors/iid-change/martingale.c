#include "martingale.h"

#include <math.h>

static double log_bet(const struct betting *betting, double p)
{
    double log_p = log(p);
    if (betting->mixture)
        return log(p * log_p + 1 - p) - 2 * log(-log_p) - log_p;
    return log(betting->epsilon) + (betting->epsilon - 1) * log_p;
}

double betting_threshold(const struct betting *betting, double alpha)
{
    return exp(betting->length * log_bet(betting, alpha));
}

double martingale_add(struct martingale *martingale, const struct betting *betting, double p)
{
    martingale->log_bets[martingale->next] = log_bet(betting, p);
    martingale->next = (martingale->next + 1) % betting->length;
    martingale->is_full |= martingale->next == 0;
    if (!martingale->is_full)
        return 0;
    double sum = 0;
    for (uint32_t i = 0; i < betting->length; i++)
        sum += martingale->log_bets[i];
    return exp(sum);
}
