# Power, temperature, memory and load of every NVIDIA GPU, ten times a second.
#   pavcore -c profile -c nvidia-smi.yaml -- ./train
version: 1
sources:
  - plugin: exec
    name: gpu
    # One process that keeps printing costs far less than a new one for each sample.
    command: >-
      nvidia-smi --query-gpu=index,power.draw,temperature.gpu,memory.used,utilization.gpu
      --format=csv,noheader,nounits -lms 100
    stream: true
    columns: [index, power, temperature, memory, utilization]
    units: {power: W, temperature: °C, memory: MiB, utilization: "%"}
    tags: [index]
rules:
  - {name: gpu-hot, rule: "gpu.temperature > 85 by index : alert"}
