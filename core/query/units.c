#include "query/units.h"

/* `factor` times nanoseconds to the power of `time`, times bytes to the power of `size`. */
struct dimensions {
    int time, size;
    double factor;
};

static const struct {
    const char *unit;
    const char *description;
    struct dimensions dimensions;
} base_units[] = {
    {"", "a ratio", {0, 0, 1}},
    {"ns", "a duration", {1, 0, 1}},
    {"B", "a size", {0, 1, 1}},
    {"/s", "a rate", {-1, 0, 1e-9}},
    {"B/s", "bytes a second", {-1, 1, 1e-9}},
};

static bool read_unit(const char *unit, struct dimensions *dimensions)
{
    bool per_second = g_str_has_suffix(unit, "/s");
    g_autofree char *one =
        g_strdup_printf("1 %.*s", (int)(strlen(unit) - per_second * strlen("/s")), unit);
    struct pav_value factor;
    enum pav_dimension dimension;
    /* A column in "m" is more likely to hold metres than minutes. */
    if (strcmp(one, "1 m") == 0 || pav_quantity_parse(one, &factor, &dimension))
        return false;
    *dimensions =
        (struct dimensions){(dimension == PAV_DURATION) - per_second, dimension == PAV_SIZE,
                            pav_to_double(&factor) * (per_second ? 1e-9 : 1)};
    return true;
}

static int find_base_unit(const struct dimensions *dimensions)
{
    for (int i = 0; i < (int)G_N_ELEMENTS(base_units); i++)
        if (base_units[i].dimensions.time == dimensions->time &&
            base_units[i].dimensions.size == dimensions->size)
            return i;
    return -1;
}

double unit_conversion(const char *from, const char *to)
{
    struct dimensions a, b;
    if (!from || !to || strcmp(from, to) == 0)
        return 1;
    if (!read_unit(from, &a) || !read_unit(to, &b) || a.time != b.time || a.size != b.size)
        return 0;
    return a.factor / b.factor;
}

const char *unit_combine(struct pool *pool, const char *left, const char *right, bool divides,
                         double *factor)
{
    *factor = 1;
    if (!right || !*right)
        return left ? left : right;
    if (!divides && (!left || !*left))
        return right;
    if (divides && g_strcmp0(left, right) == 0)
        return "";
    left = left ? left : "";
    struct dimensions a, b;
    if (read_unit(left, &a) && read_unit(right, &b)) {
        int power = divides ? -1 : 1;
        int base =
            find_base_unit(&(struct dimensions){a.time + power * b.time, a.size + power * b.size});
        if (base >= 0) {
            double product = divides ? a.factor / b.factor : a.factor * b.factor;
            *factor = product / base_units[base].dimensions.factor;
            return base_units[base].unit;
        }
    }
    return pool_format(pool, "%s%s%s", left, divides ? "/" : "*", right);
}

const char *unit_describe(struct pool *pool, const char *unit)
{
    struct dimensions dimensions;
    int base = read_unit(unit, &dimensions) ? find_base_unit(&dimensions) : -1;
    return base >= 0 ? base_units[base].description : pool_format(pool, "in %s", unit);
}
