# Private static libraries. One may use those above it.
subdir('parse')
subdir('output')
subdir('html')
subdir('profile')
subdir('symbols')
subdir('tracepoints')
subdir('probes')
subdir('perf')
