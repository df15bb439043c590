clang = find_program('clang', native: true, required: get_option('libbpf'), disabler: true)

if not libbpf.found() or not clang.found()
  common_bpf = disabler()
  bpf_images = disabler()
  common_target_set = declare_dependency(sources: files('target-set-absent.c'))
  subdir_done()
endif

# The BPF target has no system headers of its own. Those of the machine that pavcore is built for
# give it the layout of the registers.
bpf_flags = [
  '--target=' + (host_machine.endian() == 'little' ? 'bpfel' : 'bpfeb'),
  '-ffreestanding',
  '-mcpu=v3',
  '-O2',
  '-g', # For BTF.
  '-Wall',
  get_option('werror') ? '-Werror' : [],
  '-ffile-prefix-map=@0@/='.format(meson.project_source_root()),
  '-fdebug-compilation-dir=.',
  '-D__TARGET_ARCH_' + {'x86_64': 'x86', 'aarch64': 'arm64'}.get(host_machine.cpu_family(), 'other'),
  '-I' + meson.project_source_root() / 'plugins',
  '-I' + meson.project_source_root() / 'sdk/include',
  '-idirafter' + libbpf.get_variable('includedir'),
]
foreach header : ['asm/types.h', 'linux/bpf.h']
  used = run_command(cc.cmd_array(), get_option('c_args'), '-M', '-include', header, '-xc', '/dev/null', check: true)
  foreach path : used.stdout().split()
    if path.endswith('/' + header)
      bpf_flags += '-idirafter' + fs.parent(fs.parent(path))
    endif
  endforeach
endforeach

# bpf_images.process('some-name.bpf.c') is a source that defines `struct ebpf_image some_name_bpf`.
bpf_images = generator(
  find_program('compile'),
  arguments: ['@OUTPUT@', '@DEPFILE@', '@INPUT@', clang.full_path(), bpf_flags],
  output: '@BASENAME@.image.c',
  depfile: '@BASENAME@.d',
)

common_bpf = declare_dependency(
  link_with: static_library(
    'ebpf',
    files('loader.c', 'target-set.c', 'trimmed-btf.c'),
    bpf_images.process('target-set.bpf.c'),
    dependencies: [plugin_base, libbpf],
    pic: true,
  ),
  dependencies: libbpf,
)
# For a plugin that is also built without libbpf.
common_target_set = common_bpf
