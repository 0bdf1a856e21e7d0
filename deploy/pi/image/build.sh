#!/bin/sh
# Builds a Raspberry Pi OS Lite image with trapline installed, for traps that will never see the
# internet. It needs Linux, git, Docker and about 20 GB. Usage: build.sh WORK_FOLDER
set -eu
work=${1:?"usage: build.sh WORK_FOLDER"}
project=$(cd "$(dirname "$0")/../../.." && pwd)
pi_gen=$work/pi-gen
stage=$pi_gen/stage-trapline

[ -d "$pi_gen" ] ||
    git clone --depth 1 --branch arm64 https://github.com/RPi-Distro/pi-gen.git "$pi_gen"

rm -rf "$stage"
mkdir -p "$stage/00-install"
cp -R "$project/deploy/pi" "$stage/00-install/files"
python3 -m pip wheel --quiet --no-deps --wheel-dir "$stage/00-install/files" "$project"
install -m 755 "$project/deploy/pi/image/prerun.sh" "$stage/prerun.sh"
install -m 755 "$project/deploy/pi/image/stage.sh" "$stage/00-install/00-run.sh"
cp "$pi_gen/stage2/EXPORT_IMAGE" "$stage"
touch "$pi_gen/stage2/SKIP_IMAGES"
cat >"$pi_gen/config" <<END
IMG_NAME=trapline
RELEASE=trixie
STAGE_LIST="stage0 stage1 stage2 stage-trapline"
DEPLOY_COMPRESSION=xz
END

(cd "$pi_gen" && ./build-docker.sh)
echo "The image is in $pi_gen/deploy. Write it to a card, then run \`trapline flash\` on the card."
