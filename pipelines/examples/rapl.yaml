# The power of the first CPU package, from its energy counter. Most kernels let only root read it.
#   sudo pavcore -c profile -c rapl.yaml -- ./program
version: 1
sources:
  - plugin: exec
    name: cpu-power
    path: /sys/class/powercap/intel-rapl:0/energy_uj
    interval: 100ms
    rate: true
    wrap: /sys/class/powercap/intel-rapl:0/max_energy_range_uj
    scale: 1e-6 # Microjoules per second to watts.
    unit: W
