/* Runs the spike test over Gaussian noise with and without the screen, and prints the millions of
 * values that each judges in a second of CPU time. Fails if their findings differ. */
#include "common/iid/history.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

enum { N_VALUES = 3000000, HISTORY = 30 };

/* Returns the sum of the alerts' p-values, each weighted by its place. */
static double judge(const float *values, const struct iid_screen *screen, bool screened)
{
    g_autofree struct iid_history *history = iid_history_new(HISTORY);
    double checksum = 0;
    clock_t start = clock();
    for (int i = 0; i < N_VALUES; i++) {
        if (!screened || !iid_screen_clears(screen, history, values[i])) {
            double p = iid_p_value(history, values[i], screen->side);
            checksum += p <= screen->alpha ? p * i : 0;
        }
        iid_history_add(history, values[i]);
    }
    printf("%.3g ", N_VALUES / 1e6 * CLOCKS_PER_SEC / (double)(clock() - start));
    return checksum;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: iid-race CONFIDENCE positive|two-sided\n");
        return 2;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree float *values = g_new(float, N_VALUES);
    for (int i = 0; i < N_VALUES; i++) {
        double radius = sqrt(-2 * log(1 - g_rand_double(random)));
        values[i] = (float)(100 + 10 * radius * cos(2 * M_PI * g_rand_double(random)));
    }
    struct iid_screen screen =
        iid_screen_for(1 - g_ascii_strtod(argv[1], NULL) / 100,
                       g_str_equal(argv[2], "positive") ? IID_POSITIVE : IID_TWO_SIDED);
    double screened = judge(values, &screen, true);
    double direct = judge(values, &screen, false);
    printf("\n");
    return screened != direct;
}
