#include "figures.h"

#include <glib.h>
#include <math.h>

struct figure figure(double number)
{
    struct figure result;
    int decimals = number > 0 && isfinite(number) ? 2 - (int)floor(log10(number)) : 0;
    g_snprintf(result.text, sizeof result.text, "%.*f", CLAMP(decimals, 0, 9), number);
    char *end = result.text + strlen(result.text);
    while (strchr(result.text, '.') && (end[-1] == '0' || end[-1] == '.'))
        *--end = '\0';
    return result;
}

struct figure figure_in_words(double number)
{
    static const char *const words[] = {" million", " billion", " trillion"};
    if (!(number >= 1e6))
        return figure(number);
    unsigned word = (unsigned)fmin(log10(number) / 3 - 2, G_N_ELEMENTS(words) - 1);
    struct figure result = figure(number / pow(1000, word + 2));
    g_strlcat(result.text, words[word], sizeof result.text);
    return result;
}
