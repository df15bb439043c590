/* Making text harmless, and matching names. */
#include "memory.h"

#include <pavcore/helpers.h>

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>

/* The length of the printable UTF-8 character at `text`, or 0 if there is none. */
static size_t printable_length(const unsigned char *text, size_t available)
{
    static const uint32_t smallest[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (text[0] < 0x80)
        return text[0] >= ' ' && text[0] != 0x7f;
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc2 || text[0] > 0xf4 || length > available)
        return 0;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < smallest[length] || code > 0x10ffff || surrogate || reorders_text ? 0 : length;
}

char *pav_text_printable(const char *text, size_t length, bool keep_newlines)
{
    char *copy = pav_checked(malloc(length * strlen("\\xNN") + 1));
    char *out = copy;
    for (size_t at = 0; at < length;) {
        const unsigned char *next = (const unsigned char *)text + at;
        size_t n = keep_newlines && *next == '\n' ? 1 : printable_length(next, length - at);
        if (n > 0)
            out = mempcpy(out, next, n);
        else if (*next == '\n' || *next == '\t')
            out = stpcpy(out, *next == '\n' ? "\\n" : "\\t");
        else
            out += sprintf(out, "\\x%02x", *next);
        at += n > 0 ? n : 1;
    }
    *out = '\0';
    return copy;
}

bool pav_is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool pav_name_matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, FNM_NOESCAPE) == 0;
}

struct stem {
    const char *text;
    size_t length;
    bool had_extension;
};

/* Recordings from Windows have backslashes in their paths. */
static struct stem stem_of(const char *path)
{
    struct stem stem = {.text = path};
    for (const char *c = path; *c; c++)
        if (*c == '/' || *c == '\\')
            stem.text = c + 1;
    const char *dot = strrchr(stem.text, '.');
    stem.had_extension = dot && (strcasecmp(dot, ".exe") == 0 || strcasecmp(dot, ".dll") == 0);
    stem.length = stem.had_extension ? (size_t)(dot - stem.text) : strlen(stem.text);
    return stem;
}

static bool same_stem(struct stem a, struct stem b)
{
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

bool pav_process_matches(const char *name, const char *program, const char *argument)
{
    if (same_stem(stem_of(name), stem_of(program)))
        return true;
    return argument && same_stem(stem_of("dotnet"), stem_of(program)) &&
           stem_of(argument).had_extension && same_stem(stem_of(name), stem_of(argument));
}

enum { LONGEST_GUESS = 128 };

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_GUESS + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = smaller(smaller(above[j], row[j - 1]) + 1,
                             above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = smaller(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void pav_guess_offer(struct pav_guess *guess, const char *candidate)
{
    enum { MOST_EDITS = 4, SHORTEST_PART = 3 };
    size_t length = strlen(guess->word);
    size_t candidate_length = strlen(candidate);
    if (length > LONGEST_GUESS || candidate_length > LONGEST_GUESS)
        return;
    size_t distance = edit_distance(guess->word, length, candidate, candidate_length);
    bool close = distance <= smaller((length + 2) / 3, MOST_EDITS) ||
                 (length >= SHORTEST_PART && strcasestr(candidate, guess->word));
    if (close && (!guess->best || distance < guess->distance)) {
        guess->best = candidate;
        guess->distance = distance;
    }
}
