"""How the store reaches the server: by MQTT, or on a USB stick."""
