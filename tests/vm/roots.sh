# shellcheck shell=bash
# The kernels and root file systems of scripts/test-vm. Each is made once, in $cache, from Debian's
# packages. mmdebstrap has an apt state of its own, so this machine's is left as it is.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/pavcore/vm

# packages_of GROUP...: as scripts/packages lists them.
packages_of() {
    awk -v groups=" $* " 'index(groups, " " $1 " ") { for (i = 2; i <= NF; i++) print $i }' scripts/packages
}

# cached NAME FUNCTION [ARGUMENT...]: has the function fill a folder, given as its first argument,
# and sets $folder. That is done again only if the function or its arguments change.
cached() {
    local recipe
    recipe=$(declare -f "$2" && echo "${@:3}")
    folder=$cache/$1
    mkdir -p "$cache"
    (
        flock 9
        [ "$(cat "$folder.recipe" 2>/dev/null)" != "$recipe" ] || exit 0
        echo "test-vm: making $folder" >&2
        rm -rf --one-file-system "$folder" "$folder.recipe"
        mkdir "$folder"
        "$2" "$folder" "${@:3}" >&2
        echo "$recipe" >"$folder.recipe"
    ) 9>"$folder.lock"
}

# bootstrap FOLDER OPTION...: Debian 12, from wherever this machine's apt gets it.
bootstrap() {
    local sources proxy=''
    # shellcheck disable=SC2016 # They are apt's variables.
    sources=$(apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' |
        grep -E ' bookworm(-security)? ' | sort -u) ||
        fail "apt knows no source of Debian 12; add one, and run apt-get update"
    eval "$(apt-config shell proxy Acquire::http::Proxy)"
    mmdebstrap --quiet --aptopt='Acquire::Check-Valid-Until false' \
        ${proxy:+"--aptopt=Acquire::http::Proxy \"$proxy\""} "${@:2}" bookworm "$1" - <<<"$sources"
}

# unpack FOLDER ARCHITECTURE PACKAGE...: with their dependencies, and without running any of them.
unpack() {
    local packages=("${@:3}")
    # shellcheck disable=SC2016 # The hook's shell expands it.
    bootstrap "$1" --variant=extract --mode=chrootless --architectures="$2" "${packages[@]/#/--include=}" \
        --setup-hook='for name in bin lib sbin; do mkdir -p "$1/usr/$name"; ln -s "usr/$name" "$1"; done'
}

# make_kernel FOLDER ARCHITECTURE PACKAGE: vmlinuz, and an initramfs that lacks only its /init.
make_kernel() {
    local root=$1/root initramfs=$1/initramfs version module number=10
    unpack "$root" "$2" "$3" busybox-static
    version=$(basename "$root"/lib/modules/*)
    mv "$root/boot/vmlinuz-$version" "$1/vmlinuz"
    mv "$root/boot/config-$version" "$1/config"
    install -D "$root/bin/busybox" "$initramfs/bin/busybox"
    mkdir "$initramfs/modules"
    depmod --basedir "$root" "$version"
    # They are numbered in the order in which they must be loaded.
    while read -r module; do
        xz --decompress --force --stdout "$module" >"$initramfs/modules/$number.ko"
        number=$((number + 1))
    done < <(modprobe --dirname "$root" --set-version "$version" --config /dev/null --show-depends --all \
        virtio_pci virtio_blk virtio_console 9pnet_virtio 9p crc32c_generic ext4 overlay loop |
        awk '$1 == "insmod" && !/\/arch\// && !seen[$2]++ { print $2 }')
    (cd "$initramfs" && find . | cpio --quiet --create --format=newc) >"$1/initrd"
    rm -rf "$root" "$initramfs"
}

# make_arm64_root FOLDER PACKAGE...: the guest's root, which is also the cross compiler's.
make_arm64_root() {
    local link
    unpack "$1" arm64 "${@:2}"
    find "$1/usr/lib" -lname '/*' | while read -r link; do
        ln -sfnr "$1$(readlink "$link")" "$link"
    done
    # What the packages' own scripts would have done.
    cp "$1/usr/share/base-passwd/passwd.master" "$1/etc/passwd"
    cp "$1/usr/share/base-passwd/group.master" "$1/etc/group"
    ln -s gcc "$1/usr/bin/cc"
    ln -s g++ "$1/usr/bin/c++"
    ln -s mawk "$1/usr/bin/awk"
    echo '127.0.0.1 localhost' >"$1/etc/hosts"
}

# make_systemd_root FOLDER PACKAGE...: an installed, minimal Debian.
make_systemd_root() {
    bootstrap "$1" --variant=apt --include="${*:2}"
}
