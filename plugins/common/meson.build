# Private static libraries. One may use those above it.
subdir('symbols')
