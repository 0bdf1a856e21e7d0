#!/bin/sh
# Installed as /usr/local/bin/trapline. It chooses which release of the firmware starts.
set -eu
root=${TRAPLINE_ROOT:-}
data=$root/var/lib/trapline
python=$root/opt/trapline/venv/bin/python
export TRAPLINE_CONFIG="$root/boot/firmware/trap.toml" TRAPLINE_TRAP_DATA="$data"

case ${1:-} in
run | check | schedule) ;;
*) exec "$python" -P -m trapline.cli "$@" ;;
esac

# Updates belong to the trap's user, so root must never run one.
if [ "$(id -un)" != trapline ]; then
    if [ "$(id -u)" != 0 ]; then
        echo "error: this needs the trap's own files: sudo trapline $1" >&2
        exit 2
    fi
    if [ "$1" != schedule ] && systemctl --quiet is-active trapline.service; then
        trap 'systemctl --no-block start trapline.service' EXIT
        trap 'exit 130' HUP INT TERM
        systemctl stop trapline.service
    fi
    (cd "$data" && runuser -u trapline -- "$root/usr/local/bin/trapline" "$@")
    exit
fi

releases=$data/releases
release=$(readlink "$releases/current" || true)
# A release on trial gets a few starts in which to prove itself. After those the old one runs,
# finds that the trial has failed, and tells the server.
if [ "$1" = run ] && [ -L "$releases/trial" ]; then
    printf . >>"$releases/trial-starts" || true
    case $(cat "$releases/trial-starts" || true) in
    . | .. | ... | .... | .....) release=$(readlink "$releases/trial") ;;
    esac
fi
export TRAPLINE_RELEASE="$release"
[ -z "$release" ] || export PYTHONPATH="$releases/$release"
exec "$python" -P -m trapline.cli "$@"
