#!/bin/sh
# Moves what `trapline flash` wrote off the boot partition, which any computer can read, and
# leaves the installation to a unit that tries until it succeeds.
set -eu
root=${TRAPLINE_ROOT:-}
boot=$root/boot/firmware
card=$boot/trapline
etc=$root/etc/trapline
connections=$root/etc/NetworkManager/system-connections
[ -d "$card" ] || exit 0

# Overwritten, since deleting a file from FAT leaves its bytes behind.
move_secret() {
    [ -e "$1" ] || return 0
    if [ -n "$(tr -d '\000' <"$1")" ]; then # or it was being wiped when the power went
        install -D -m 600 "$1" "$2"
        sync
    fi
    shred --iterations=0 --zero --remove "$1"
}

move_secret "$card/secrets/credentials.json" "$etc/credentials.json"
move_secret "$card/secrets/hotspot-password" "$etc/hotspot-password"
move_secret "$card/secrets/wifi.nmconnection" "$connections/trapline-wifi.nmconnection"

mkdir -p "$root/opt/trapline/from-card"
rm -f "$root"/opt/trapline/from-card/*.whl
cp -R "$card/." "$root/opt/trapline/from-card"
# From now on board.sh notices a card that is flashed again, say to mend the Wi-Fi password.
install -m 644 "$card/board.sh" "$root/opt/trapline"
install -D -m 644 -t "$root/etc/systemd/system" \
    "$card/systemd/trapline-install.service" "$card/systemd/trapline-board.service"
systemctl enable trapline-install.service trapline-board.service
touch "$boot/trapline-has-booted"

# cloud-init has done its work. Its files hold the Wi-Fi key and the user's password hash, and
# running it again would only slow each boot.
[ ! -d "$root/etc/cloud" ] || touch "$root/etc/cloud/cloud-init.disabled"
move_secret "$boot/user-data" "$etc/first-boot/user-data"
move_secret "$boot/network-config" "$etc/first-boot/network-config"

sync
rm "$card/first-boot.sh"
rm -r "$card"
systemctl --no-block start trapline-install.service
