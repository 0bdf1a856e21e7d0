"""The MQTT client that both ends use."""

import secrets
import socket
import ssl
from typing import cast

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion


def mqtt_client(user: str, password: str, authority: str | None) -> Client:
    # A client that takes another's id evicts it, so ids must not be guessable.
    client = Client(CallbackAPIVersion.VERSION2, secrets.token_hex(11), clean_session=True)
    client.username_pw_set(user, password)
    if authority is not None:
        # With `cadata`, the system's authorities are not trusted: only the server's own is.
        context = ssl.create_default_context(cadata=authority)
        # Offering older versions, and padding for faulty servers, adds a tenth to a call's bytes.
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.options &= ~ssl.OP_ALL
        client.tls_set_context(context)
    # Each request waits for its reply, so Nagle's algorithm would only add a delay to every one.
    client.on_socket_open = lambda _, __, opened: cast(socket.socket, opened).setsockopt(
        socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
    )
    return client
