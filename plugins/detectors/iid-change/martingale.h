/* Bets on each of the last p-values being small. The winnings soar when a series has changed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct betting {
    bool mixture;   /* Else the power bet, */
    double epsilon; /* which has this parameter. */
    uint32_t length;
};

/* Starts out zeroed. */
struct martingale {
    bool is_full;
    uint32_t next;
    uint32_t pause; /* How many more values pass before it may fire again. */
    double log_bets[];
};

/* What it comes to if every p-value is `alpha`. */
double betting_threshold(const struct betting *betting, double alpha);
/* Returns its new value, which may be infinite; 0 until `length` bets have been made. */
double martingale_add(struct martingale *martingale, const struct betting *betting, double p);
