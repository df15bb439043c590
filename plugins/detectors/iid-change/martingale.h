/* Bets on each of the last p-values being small. The winnings soar when a series has changed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct betting {
    bool mixture;   /* Else the power bet, */
    double epsilon; /* which has this parameter. */
    uint32_t length;
};

struct martingale {
    uint32_t next;
    uint32_t pause; /* How many more values pass before it may fire again. */
    double log_bets[];
};

/* What it comes to if every p-value is `alpha`. */
double betting_threshold(const struct betting *betting, double alpha);
/* As if all earlier values had had this p-value. Free it with g_free. */
struct martingale *martingale_new(const struct betting *betting, double p);
/* Returns its new value, which may be infinite. */
double martingale_add(struct martingale *martingale, const struct betting *betting, double p);
