/* Numbers as findings give them. */
#pragma once

struct figure {
    char text[48];
};

/* Three significant digits, and never an exponent. */
struct figure figure(double number);
/* Likewise, with a word for millions and more: "12.3 million". */
struct figure figure_in_words(double number);
