#!/bin/bash -e
# pi-gen: begin from the Lite system.
[ -d "$ROOTFS_DIR" ] || copy_previous
