# The temperature of an Intel CPU package. `grep . /sys/class/hwmon/*/name` lists other sensors.
#   pavcore -c profile -c hwmon.yaml -- ./program
version: 1
sources:
  - plugin: exec
    name: cpu-temperature
    # The number after hwmon can change at each boot; the device's path does not.
    path: /sys/devices/platform/coretemp.0/hwmon/hwmon*/temp1_input
    interval: 250ms
    scale: 0.001 # From millidegrees.
    unit: °C
rules:
  - {name: cpu-hot, rule: "cpu-temperature > 90 : alert"}
