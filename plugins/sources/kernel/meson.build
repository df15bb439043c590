kernel_programs = bpf_images.process('disk.bpf.c', 'exec.bpf.c', 'runqueue.bpf.c', 'tcp.bpf.c')
if not is_disabler(kernel_programs)
  plugins += {
    'name': 'kernel',
    'sources': [files('capture.c', 'events.c', 'kernel.c'), kernel_programs],
    'dependencies': [common_bpf, common_perf],
  }
endif
workloads += {'name': 'errands', 'sources': files('workloads/errands.c')}
tests += {'name': 'kernel', 'sources': files('test-kernel.c'), 'plugins': ['kernel', 'threshold', 'window']}
