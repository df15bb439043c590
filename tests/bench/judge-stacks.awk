# Judges the folded on-CPU stacks of one thread of a program with known call paths, in which each
# function path_X_Y is called only by path_X or by itself, and `path` only from below the frame that
# matches `root`, by default a JIT-compiled `main`.
# Prints the microseconds, and the percentages of them that are whole and that are wrong.
#
#     awk -v thread=java [-v root=REGEX] [-v verbose=1] -f judge-stacks.awk stacks.folded

BEGIN {
    FS = ";"
    root = root ? root : "[mM]ain_.j.$"
}

$1 == thread && $0 !~ /\[(off-cpu|unsampled)\] [0-9]+$/ {
    weight = $NF
    sub(/.* /, "", weight)
    sub(/ [0-9]+$/, "")
    has_main = has_gap = is_wrong = 0
    caller = ""
    for (i = 2; i <= NF; i++) {
        name = $i
        sub(/_\[j\]$/, "", name)
        has_gap = has_gap || name ~ /^\[(anon|unknown|memfd.*|.*\.dll)\]$/
        sub(/.*[.:]/, "", name)
        has_main = has_main || $i ~ root
        if (name !~ /^path(_[a-z]+)*$/)
            continue
        parent = name
        if (!sub(/_[a-z]+$/, "", parent))
            parent = ""
        # A stack that was cut off may start anywhere.
        if (name != caller && parent != caller && (has_main || caller != ""))
            is_wrong = 1
        caller = name
    }
    total += weight
    whole += weight * (has_main && !has_gap)
    wrong += weight * is_wrong
    if (verbose && (is_wrong || has_gap || !has_main))
        print (is_wrong ? "wrong:" : "not whole:"), $0, weight >"/dev/stderr"
}

END { printf "%d %.2f %.2f\n", total, total ? 100 * whole / total : 0, total ? 100 * wrong / total : 0 }
