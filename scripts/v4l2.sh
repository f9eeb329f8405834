#!/usr/bin/env bash
# Tests the webcam path on two real V4L2 devices: the kernel's vivid driver, in a virtual machine.
#
#   scripts/v4l2.sh [BINARY]
#
# For Debian on x86-64, with qemu-system-x86, busybox-static, cpio, kmod, v4l-utils and ffmpeg.
# It downloads Debian's kernel package without installing it, and needs no root and no KVM.
set -euo pipefail

repository=$(cd "$(dirname "$0")/.." && pwd)
binary=${1:-$repository/target/release/duetcap}
cache=${XDG_CACHE_HOME:-$HOME/.cache}
kernel=$cache/duetcap-v4l2
for tool in qemu-system-x86_64 busybox cpio modprobe v4l2-ctl ffmpeg; do
    command -v "$tool" >/dev/null || { echo "$tool is missing; see the top of $0" >&2; exit 1; }
done
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

if [ ! -e "$kernel/ready" ]; then
    package=$(apt-cache depends linux-image-amd64 | awk '/Depends:/ { print $2; exit }')
    echo "downloading $package"
    (cd "$work" && apt-get download -qq "$package")
    rm -rf "$kernel" && mkdir -p "$kernel"
    dpkg-deb -x "$work"/linux-image-*.deb "$kernel"
    [ -e "$kernel/lib" ] || ln -s usr/lib "$kernel/lib"
    depmod -b "$kernel" "$(ls "$kernel/lib/modules")"
    touch "$kernel/ready"
fi

# Copies the libraries that a program or a library needs into the guest.
add_libraries() {
    ldd "$1" | grep -o '/[^ ]*' | xargs -r cp -L --parents -t "$root"
}

mkdir -p "$root"/{bin,dev,proc,sys,tmp,modules,cache}
for program in "$binary" "$(command -v v4l2-ctl)"; do add_libraries "$program"; done
cp "$binary" "$root/bin/duetcap"
cp "$(command -v v4l2-ctl)" "$(command -v busybox)" "$root/bin"
cp "$repository/scripts/v4l2-guest.sh" "$root/init"
modprobe -d "$kernel" -S "$(ls "$kernel/lib/modules")" --show-depends vivid | awk '{ print $2 }' | while read -r module; do
    cp "$module" "$root/modules" && basename "$module" >>"$root/modules/order"
done
# The guest has no network, so it gets the runtime and the models that this fetches.
"$binary" doctor --listen 127.0.0.1:0 >/dev/null || true
cp -r "$cache/duetcap" "$root/cache"
add_libraries "$(find "$root/cache" -name 'libonnxruntime.so*' -print -quit)"
(cd "$root" && find . | cpio --quiet -o -H newc) >"$work/initrd"

timeout --foreground 600 qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 2048 -nic none -display none -no-reboot \
    -serial stdio -serial "file:$work/pictures.tar.base64" -kernel "$kernel"/boot/vmlinuz-* -initrd "$work/initrd" \
    -append 'console=ttyS0 loglevel=1 panic=-1' </dev/null | tee "$work/log"
grep -q '^guest passed' "$work/log"

# vivid draws eight bars. Each picture must show their red, green and blue in the right order.
tr -d '\r' <"$work/pictures.tar.base64" | base64 -d | tar -x -C "$work"
for picture in "$work"/{yuyv,nv12}.jpg; do
    bars=$(ffmpeg -v error -i "$picture" -vf 'crop=iw:2:0:ih*3/4,format=rgb24,scale=8:1:flags=neighbor' -f rawvideo - |
        od -An -v -tu1 -w3 | awk '{ printf "%d%d%d ", ($1 > 96), ($2 > 96), ($3 > 96) }')
    [ "$bars" = "111 110 011 010 101 100 001 000 " ] || { echo "FAIL: $picture shows $bars" >&2; exit 1; }
    echo "ok: $(basename "$picture" .jpg) shows the colour bars"
done
