"""The set-up page, which a phone opens on the trap's own hotspot."""
