# shellcheck shell=bash
# For the benchmarks of language runtimes. COMMAND prints "ready", and answers each line "work N" with
# "done work N in T ns". Its functions are named as judge-stacks.awk expects, which is given $ROOT.
# shellcheck source=tests/bench/lib.sh
source "$SOURCE/tests/bench/lib.sh"

# work ROUNDS: does them in $TURNS parts, and prints the nanoseconds that each took.
work() {
    local nanoseconds turn
    for ((turn = 0; turn < ${TURNS:-1}; turn++)); do
        echo "work $(($1 / ${TURNS:-1}))" >&"${target[1]}"
        read -r _ _ _ _ nanoseconds _ <&"${target[0]}"
        echo "$nanoseconds"
    done
}

# start_target ROUNDS COMMAND...: also lets its JIT settle.
start_target() {
    coproc target { exec "${@:2}"; }
    target_pid=$!
    read -r _ <&"${target[0]}"
    work "$1" >/dev/null
}

stop_target() {
    local input=${target[1]}
    exec {input}>&-
    wait "$target_pid"
}

# profile_work ROUNDS [OPTION...]: as `work`, under a profile. Leaves stacks.folded and peak.txt.
profile_work() {
    : >profile.txt
    pavcore -c profile --set folded.path=stacks.folded "${@:2}" -p "$target_pid" 2>profile.txt &
    until grep -q watching profile.txt; do kill -0 $! && sleep 0.1; done
    sleep 1 # The cost of attaching is paid once.
    work "$1"
    sleep 0.3
    awk '/VmHWM/ { print $2 / 1024 }' "/proc/$!/status" >peak.txt
    kill -INT $!
    wait $!
}

# accuracy_row LABEL ROUNDS COMMAND...
accuracy_row() {
    local time whole wrong
    start_target "${@:2}"
    profile_work "$2" --set perf.profile-frequency=1999 >/dev/null
    read -r time whole wrong < <(awk -v thread="$(<"/proc/$target_pid/comm")" -v root="${ROOT:-}" \
        -f "$SOURCE/tests/bench/judge-stacks.awk" stacks.folded)
    stop_target
    row "$1: $((time / 500)) stacks" "$whole% whole, $wrong% wrong" "" "" "99%, under 0.1%"
}

# cost_row LABEL ROUNDS COMMAND...: the same process works by turns alone and under a profile. That
# takes 20 times the usual samples, so that their cost stands out from the machine's noise.
cost_row() {
    local alone profiled
    start_target "${@:2}"
    rm -f alone.txt profiled.txt
    for _ in {1..4}; do
        TURNS=40 work "$2" >>alone.txt
        TURNS=40 profile_work "$2" --set perf.profile-frequency=4980 >>profiled.txt
    done
    stop_target
    alone=$(quantile 0.1 alone.txt)
    profiled=$(quantile 0.1 profiled.txt)
    row "$1 under \`-c profile\`, at 4,980 Hz" "$(calc "$profiled / 1e6") ms a turn, $(calc "$(<peak.txt)") MB" \
        "alone: $(calc "$alone / 1e6") ms" "$(calc "5 * (1 - $alone / $profiled)")% slower at 249 Hz" "under 2%"
}
