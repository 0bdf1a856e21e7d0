"""The server's MQTT client: it hands each envelope to ingest and publishes the reply."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode
from sqlalchemy.exc import OperationalError

from trapline.server.broker.access import SERVER_USER, BrokerAccess
from trapline.server.context import Server
from trapline.server.sync.ingest import Ingest
from trapline.server.sync.waiting_line import WaitingLine
from trapline.shared.sync.envelope import TRAP_NAME, EnvelopeError
from trapline.shared.sync.mqtt import mqtt_client
from trapline.shared.sync.places import topic

_SENDER = re.compile(topic(f"({TRAP_NAME})", "up"))

log = logging.getLogger(__name__)


@contextmanager
def listening(server: Server, access: BrokerAccess) -> Iterator[threading.Event]:
    """Ingest in a thread, reconnecting as needed. The event is set while it is subscribed."""
    ingest, line, subscribed = Ingest(server), WaitingLine(), threading.Event()

    def on_connect(client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            log.error("The broker refuses the server: %s", reason)
        else:
            client.subscribe(access.subscription)

    def on_message(_: Client, __: Any, message: MQTTMessage) -> None:
        if sender := _SENDER.fullmatch(message.topic):
            line.join(sender[1], bytes(message.payload))

    def answer_all() -> None:
        for sender, content, queued_s in line:
            try:
                reply = ingest.reply_to(sender, content, queued_s=queued_s)
                client.publish(topic(sender, "down"), reply)
            except EnvelopeError as error:
                log.warning("Set aside an envelope from %s: %s", sender, error)
            except (OSError, OperationalError) as error:  # with no reply, the trap sends it again
                cause = str(getattr(error, "orig", error)).partition("\n")[0]
                log.error("An envelope from %s could not be stored: %s", sender, cause)
            except Exception:
                log.exception("An envelope from %s could not be stored", sender)

    client = mqtt_client(SERVER_USER, access.password, access.authority)
    client.on_connect, client.on_message = on_connect, on_message
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_disconnect = lambda *_: subscribed.clear()
    client.reconnect_delay_set(1, 5)
    client.connect_async(access.host, access.port)
    client.loop_start()
    answering = threading.Thread(target=answer_all, daemon=True)
    answering.start()
    try:
        yield subscribed
    finally:
        line.close()
        answering.join()
        client.disconnect()
        client.loop_stop()
