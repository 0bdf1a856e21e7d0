"""The MQTT broker: Mosquitto with TLS for real traps, or a small one inside the server."""
