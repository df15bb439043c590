# shellcheck shell=bash
# A real InfluxDB on loopback for a benchmark, which ends it at exit with its other background jobs.
export no_proxy='*'
trap 'jobs -p | xargs -r kill; wait' EXIT

# start_influxd: sets $url.
start_influxd() {
    cat >influxd.conf <<EOF
reporting-enabled = false
reporting-disabled = true
bind-address = "127.0.0.1:0"
[meta]
dir = "meta"
[data]
dir = "data"
wal-dir = "wal"
query-log-enabled = false
[monitor]
store-enabled = false
[http]
bind-address = "127.0.0.1:0"
log-enabled = false
EOF
    touch influxd.log
    influxd run -config influxd.conf >influxd.log 2>&1 &
    influxd=$!
    local listening='Listening on HTTP.*addr=(127.0.0.1:[0-9]+)'
    until [[ $(<influxd.log) =~ $listening ]]; do
        kill -0 "$influxd"
        sleep 0.1
    done
    url=http://${BASH_REMATCH[1]}
}

# Its CPU seconds so far.
influxd_cpu() {
    awk -v ticks="$(getconf CLK_TCK)" '{ print ($14 + $15) / ticks }' "/proc/$influxd/stat"
}

# query STATEMENT: its first value, from the database `bench`.
query() {
    curl -fsS "$url/query?db=bench" --data-urlencode "q=$1" | jq '.results[0].series[0].values[0][1]'
}

empty_database() {
    query 'DROP DATABASE bench; CREATE DATABASE bench' >/dev/null
}
