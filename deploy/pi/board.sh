#!/bin/sh
# At each boot, before the firmware: take up whatever a person has changed on the boot partition.
set -eu
root=${TRAPLINE_ROOT:-}
boot=$root/boot/firmware
fitted=$root/etc/trapline/fitted.toml

if [ -e "$boot/trapline/first-boot.sh" ]; then
    sh "$boot/trapline/first-boot.sh" # `trapline flash` has been run on this card again
fi

# Python is slow to start, and this is on the way to every capture of a trap that halts.
cmp -s "$boot/trap.toml" "$fitted" && exit 0
status=0
"$root/opt/trapline/venv/bin/python" -I -m trapline.device.hardware.fitting "$boot/trap.toml" ||
    status=$?
case $status in
0 | 10) cp "$boot/trap.toml" "$fitted" ;;
*) exit 0 ;; # the firmware reports a broken file, and runs on the last good one
esac
if [ "$status" = 10 ]; then
    sync
    systemctl --no-block reboot
fi
