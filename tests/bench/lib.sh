# shellcheck shell=bash disable=SC2034
# What the benchmarks share. scripts/bench runs each in an empty folder, with pavcore on the PATH,
# $SOURCE naming the checkout and $WORKLOADS the folder of the programs to watch.
set -euo pipefail

# measure COMMAND...: runs it $RUNS times (3 by default) with its output discarded, and sets $wall
# and $cpu (seconds, children included) and $peak (MB) from the run with the least CPU time.
measure() {
    local TIMEFORMAT='%3R %3U %3S' run
    sync # Or writing back an input that was just made would compete with the first runs.
    for ((run = 0; run < ${RUNS:-3}; run++)); do
        { time command time -o peak.txt -f %M "$@" >/dev/null 2>stderr.txt; } 2>times.txt ||
            { cat stderr.txt >&2 && return 1; }
        echo "$(cat times.txt) $(tail -n 1 peak.txt)"
    done >runs.txt
    read -r cpu wall peak < <(awk '{ print $2 + $3, $1, $4 / 1024 }' runs.txt | sort -g | head -n 1)
}

# calc EXPRESSION: its value, to three significant digits.
calc() {
    awk "BEGIN { x = $1; printf(x >= 1000 ? \"%.0f\" : \"%.3g\", x) }"
}

# quarter_median QUARTER COLUMN: the median of that part of samples.txt.
quarter_median() {
    local count
    count=$(wc -l <samples.txt)
    head -n $((count * $1 / 4)) samples.txt | tail -n $((count / 4)) | cut -d ' ' -f "$2" |
        sort -g | sed -n "$((count / 8 + 1))p"
}

# quantile FRACTION FILE: of its numbers. A shared machine runs at changing speeds, so small costs are
# found from the best tenth of many short turns.
quantile() {
    sort -g "$2" | awk -v at="$1" '{ all[NR] = $1 } END { print all[int(at * (NR - 1)) + 1] }'
}

# row WHAT PAVCORE PEER RATIO TARGET: a line of the table in docs/performance.md.
row() {
    printf '| %s | %s | %s | %s | %s |\n' "$@"
}
