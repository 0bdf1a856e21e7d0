#!/bin/bash -e
# pi-gen: install trapline inside the image.
cp -R files "$ROOTFS_DIR/root/trapline-install"
on_chroot <<END
sh /root/trapline-install/install.sh --image
END
rm -r "$ROOTFS_DIR/root/trapline-install"

# The trap takes up what `trapline flash` writes by itself, so cloud-init would only slow it.
mkdir -p "$ROOTFS_DIR/etc/cloud"
touch "$ROOTFS_DIR/etc/cloud/cloud-init.disabled"
rm -f "$ROOTFS_DIR"/boot/firmware/{user-data,meta-data,network-config}
