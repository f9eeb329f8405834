#!/bin/busybox sh
# shellcheck shell=dash
# The first and only process of the virtual machine that v4l2.sh starts.
/bin/busybox --install -s /bin
mount -t proc proc /proc && mount -t sysfs sysfs /sys && mount -t devtmpfs dev /dev
ifconfig lo up
export XDG_CACHE_HOME=/cache HOME=/tmp
cd /tmp || exit
touch log

# Waits for a command to succeed, and ends the test if it never does.
expect() {
    description=$1 && shift
    for _ in $(seq 120); do
        "$@" >/dev/null 2>&1 && echo "ok: $description" && return
        sleep 1
    done
    echo "FAIL: $description" && cat log && status && poweroff -f
}
status() { wget -q -O - http://127.0.0.1:9090/api/status; }
connected() { [ "$(status | grep -o '"connected":true' | wc -l)" = "$1" ]; }
solving() { [ "$(status | grep -o '"solved":[1-9]' | wc -l)" = 2 ]; }
control() { v4l2-ctl -d "$1" --set-ctrl "$2"; }

while read -r module; do
    case $module in
    vivid*) insmod "/modules/$module" n_devs=2 node_types=1,1 num_inputs=1,1 input_types=0,0 ;;
    *) insmod "/modules/$module" ;;
    esac
done </modules/order
for device in 0 1; do control $device osd_text_mode=2; done

duetcap cameras | tee list
expect "both cameras are listed with modes" test "$(grep -c '1280x720@.* nv12, 1280x720@.* yuyv' list)" = 2

cat >show.toml <<END
pose.quality = "fast"
camera = [{ source = 0, mode = "640x360@10 yuyv" }, { source = "vivid-001-vid-cap", mode = "640x360@10 nv12" }]
END
duetcap run --config show.toml --no-open 2>log &
show=$!
expect "both cameras stream" connected 2
expect "the pose model takes frames from both" solving
wget -q -O yuyv.jpg "http://127.0.0.1:9090/api/picture?camera=0"
wget -q -O nv12.jpg "http://127.0.0.1:9090/api/picture?camera=1"
tar -c yuyv.jpg nv12.jpg | base64 >/dev/ttyS1
duetcap cameras >list
expect "a camera in use is named as such" grep -q 'in use' list

control 1 percentage_of_dropped_buffers=100
expect "a frozen camera is noticed" grep -q 'vivid-001.*stopped sending' log
expect "the other carries on" connected 1
control 1 percentage_of_dropped_buffers=0
expect "it is picked up again" connected 2

control 0 disconnect=1
expect "an unplugged camera is noticed" grep -q 'vivid-000.*trying again' log
expect "it is picked up when it returns" grep -q 'vivid-000.*is back' log

kill $show
wait $show && cat log && echo "guest passed"
poweroff -f
