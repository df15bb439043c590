# One folder for each plugin.
subdir('threshold')
subdir('iid-change')
subdir('iid-spike')
subdir('window')
subdir('latency')
subdir('io-merge')
subdir('io-syscalls')
subdir('relational')
