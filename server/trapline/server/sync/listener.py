"""The server's MQTT client: it hands each envelope to ingest and publishes the reply."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from trapline.server.broker.access import SERVER_USER, BrokerAccess
from trapline.server.context import Server
from trapline.server.sync.ingest import Ingest
from trapline.shared.sync.envelope import TRAP_NAME, EnvelopeError
from trapline.shared.sync.mqtt import mqtt_client
from trapline.shared.sync.places import topic

_SENDER = re.compile(topic(f"({TRAP_NAME})", "up"))

log = logging.getLogger(__name__)


@contextmanager
def listening(server: Server, access: BrokerAccess) -> Iterator[threading.Event]:
    """Ingest in a thread, reconnecting as needed. The event is set while it is subscribed."""
    ingest, subscribed = Ingest(server), threading.Event()

    def on_connect(client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            log.error("The broker refuses the server: %s", reason)
        else:
            client.subscribe(access.subscription)

    def on_message(client: Client, _: Any, message: MQTTMessage) -> None:
        # An exception here would end paho's thread. With no reply, the trap sends again later.
        try:
            if sender := _SENDER.fullmatch(message.topic):
                reply = ingest.reply_to(sender[1], bytes(message.payload))
                client.publish(topic(sender[1], "down"), reply)
        except EnvelopeError as error:
            log.warning("Set aside an envelope on %s: %s", message.topic, error)
        except Exception:
            log.exception("An envelope could not be stored")

    client = mqtt_client(SERVER_USER, access.password, access.authority)
    client.on_connect, client.on_message = on_connect, on_message
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_disconnect = lambda *_: subscribed.clear()
    client.reconnect_delay_set(1, 5)
    client.connect_async(access.host, access.port)
    client.loop_start()
    try:
        yield subscribed
    finally:
        client.disconnect()
        client.loop_stop()
