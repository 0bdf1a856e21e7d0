#!/bin/sh
# Makes a running Raspberry Pi a trap. It can be run again, and keeps settings and records.
set -eu
usage="usage: sudo sh install.sh [--mode sticky|moth|duct] [--credentials FILE] [--with-server]"
here=$(cd "$(dirname "$0")" && pwd)
root=${TRAPLINE_ROOT:-} # a folder that stands for /, in tests
etc=$root/etc/trapline
opt=$root/opt/trapline
settings=$root/boot/firmware/trap.toml
server=$root/var/lib/trapline-server
python=$opt/venv/bin/python
packages="python3-picamera2 python3-rpi-lgpio python3-venv dnsmasq-base exfatprogs openssl
    util-linux-extra"

fail() {
    echo "error: $1" >&2
    exit 2
}

mode='' credentials='' extras=device occasion=by-hand
while [ $# -gt 0 ]; do
    case $1 in
    --mode | --credentials)
        [ -n "${2:-}" ] || fail "$usage"
        if [ "$1" = --mode ]; then mode=$2; else credentials=$2; fi
        shift
        ;;
    --with-server) extras=device,server ;;
    --from-card | --image) occasion=${1#--} ;;
    *) fail "$usage" ;;
    esac
    shift
done

check_the_request() {
    [ "$(id -u)" = 0 ] || fail "run this with sudo"
    [ "$(dpkg --print-architecture)" = arm64 ] || fail "trapline needs the 64-bit Raspberry Pi OS"
    [ -d "$root/boot/firmware" ] || fail "trapline needs Raspberry Pi OS Bookworm or later"
    [ -z "$credentials" ] || grep -qs '"secret"' "$credentials" ||
        fail "$credentials is not a file from \`trapline enrol\`"
    case $mode in
    sticky | moth | duct)
        [ ! -e "$settings" ] || grep -q "^mode *= *\"$mode\"" "$settings" ||
            fail "$settings is for another mode; change it there"
        ;;
    '') [ -e "$settings" ] || [ "$occasion" = image ] || fail "say which trap this is: $usage" ;;
    *) fail "there is no mode '$mode'; choose sticky, moth or duct" ;;
    esac
}

start_wifi() {
    # The radio stays off until it is told its country.
    [ ! -e "$here/country" ] || raspi-config nonint do_wifi_country "$(cat "$here/country")"
    nmcli connection reload
}

install_packages() {
    # shellcheck disable=SC2086 # a list of words
    if [ "$(dpkg-query --show --showformat '${db:Status-Status}\n' $packages 2>&1 | sort -u)" != \
        installed ]; then
        export DEBIAN_FRONTEND=noninteractive
        dpkg --configure --pending # in case the power was cut during an earlier try
        apt-get update
        apt-get install --yes --no-install-recommends $packages
    fi
}

install_software() {
    source=$here/../.. # a clone, unless a wheel lies beside this script
    for wheel in "$here"/trapline-*.whl; do
        [ ! -e "$wheel" ] || source=$wheel
    done
    # pip takes a library that a power cut left half written for a whole one.
    [ -e "$opt/venv/whole" ] || rm -rf "$opt/venv"
    # picamera2 and its libraries come from the system, and were built against the system's numpy.
    python3 -m venv --system-site-packages "$opt/venv"
    numpy=$(python3 -c 'import numpy; print(numpy.__version__)')
    mkdir -p "$opt/scratch" # /tmp is in memory, of which a Zero 2 W has too little
    # In this order, a trap that cannot fetch a new library keeps the software that it has.
    pip_install --constraint "$here/constraints.txt" "${source}[$extras]" "numpy==$numpy"
    pip_install --force-reinstall --no-deps "$source"
    rm -r "$opt/scratch"
    sync
    touch "$opt/venv/whole"
    # An earlier update from the server must not hide what has just been installed.
    rm -f "$root/var/lib/trapline/releases/current" "$root/var/lib/trapline/releases/trial"
}

pip_install() {
    TMPDIR=$opt/scratch "$python" -m pip install --quiet --no-cache-dir --prefer-binary \
        --disable-pip-version-check "$@"
}

add_user() {
    id "$1" >/dev/null 2>&1 ||
        useradd --system --user-group --home-dir "/var/lib/$1" --shell /usr/sbin/nologin "$1"
    install -d -m "$2" -o "$1" -g "$1" "$root/var/lib/$1"
}

install_system_files() {
    add_user trapline 750
    usermod --append --groups video,gpio trapline
    install -d -m 755 "$etc" "$root/media/trapline"
    install -D -m 755 "$here/launcher.sh" "$root/usr/local/bin/trapline"
    install -D -m 644 -t "$opt" "$here/root_helper.py" "$here/board.sh"
    install -D -m 644 -t "$root/etc/systemd/system" "$here"/systemd/trapline*
    install -D -m 644 "$here/systemd/journal.conf" \
        "$root/etc/systemd/journald.conf.d/90-trapline.conf"
    install -D -m 644 "$here/systemd/watchdog.conf" \
        "$root/etc/systemd/system.conf.d/90-trapline.conf"
    systemctl enable trapline.service trapline-root.socket trapline-board.service
    touch "$root/boot/firmware/trapline-has-booted" # for `trapline flash`
    # Each would spend the battery, the card and the mobile data of a trap that has just woken.
    systemctl mask apt-daily.timer apt-daily-upgrade.timer man-db.timer
}

install_server() {
    add_user trapline-server 700
    name=$(uname -n)
    name=${name%%.*}
    if [ -z "$credentials" ] && [ ! -e "$etc/credentials.json" ]; then
        credentials=$server/$name.trapline.json
        [ -e "$credentials" ] || (
            cd "$server"
            runuser -u trapline-server -- "$python" -I -m trapline.cli enrol "$name" --data .
        )
    fi
    systemctl enable trapline-server.service
    systemctl --no-block restart trapline-server.service
    echo "For a link that logs in to the dashboard, run this in a minute:"
    echo "  sudo -u trapline-server trapline login --data $server --url http://$name.local:8000"
}

install_settings() {
    if [ ! -e "$settings" ]; then
        zone=$(readlink "$root/etc/localtime" | sed -n 's,.*zoneinfo/,,p')
        sed -e "s/^mode = .*/mode = \"$mode\"/" \
            -e "s,^# timezone = .*,timezone = \"${zone:=UTC}\"," "$here/trap.toml" >"$settings"
        echo "The trap is on $zone time, as this Pi is. Its settings are in $settings."
    fi
    if [ -n "$credentials" ]; then
        [ "$(realpath "$credentials")" = "$etc/credentials.json" ] ||
            install -m 600 "$credentials" "$etc/credentials.json"
        sed -i 's/^# credentials = /credentials = /' "$settings"
    fi
    # The trap falls back on this copy if trap.toml is broken before it has ever run.
    if "$python" -I -m trapline.cli schedule --config "$settings" --data "$opt/none" >/dev/null; then
        install -m 644 "$settings" "$etc/trap.toml"
    elif [ -e "$here/flashed.toml" ]; then
        install -m 644 "$here/flashed.toml" "$etc/trap.toml"
    fi
}

install_secrets() (
    umask 077
    [ -s "$etc/hotspot-password" ] || openssl rand -hex 8 >"$etc/hotspot-password"
    # Only so that a phone will tell the set-up page its position.
    [ -s "$etc/setup-page.pem" ] ||
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 7300 \
            -subj /CN=trapline -addext subjectAltName=IP:10.42.0.1 \
            -keyout - -out - >"$etc/setup-page.pem" 2>/dev/null
    name=$(sed -n 's/.*"trap": *"\([A-Za-z0-9_-]*\)".*/\1/p' "$etc/credentials.json" 2>/dev/null ||
        true)
    ssid=$(printf %.32s "trapline-${name:-trap}")
    connections=$root/etc/NetworkManager/system-connections
    mkdir -p "$connections"
    {
        sed "s/^ssid=.*/ssid=$ssid/" "$here/hotspot.nmconnection"
        printf 'psk=%s\n' "$(cat "$etc/hotspot-password")"
    } >"$connections/trapline-hotspot.nmconnection"
    for secret in "$etc/credentials.json" "$etc/setup-page.pem"; do
        [ ! -e "$secret" ] || { chgrp trapline "$secret" && chmod 640 "$secret"; }
    done
    nmcli connection reload || true # it is read at the next boot in any case
    [ "$occasion" = from-card ] ||
        echo "The set-up hotspot is $ssid, and its password is $(cat "$etc/hotspot-password")."
)

check_the_request
if [ "$occasion" != image ] && [ -e "$root/etc/systemd/system/trapline.service" ]; then
    trap 'systemctl --no-block start trapline.service' EXIT
    systemctl stop trapline.service # or it might halt the Pi half way
fi
[ "$occasion" != from-card ] || start_wifi
install_packages
install_software
install_system_files
[ "$occasion" != image ] || exit 0 # no secret may be shared by every card made from an image
[ "$extras" = device ] || install_server
install_settings
install_secrets
sync
[ "$occasion" != from-card ] || rm -r "$opt/from-card"
echo "trapline is installed. The Pi reboots once if its pins or sensors have changed."
systemctl daemon-reload
systemctl --no-block restart trapline-board.service trapline.service
