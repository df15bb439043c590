# Programs that several suites or benchmarks watch.
