# The hottest functions and the longest waits, as text.
#
#     pavcore -c top -- ./program
#     pavcore -c top -i perf.data
version: 1
actions:
  - plugin: hotspots
