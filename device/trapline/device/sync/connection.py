"""A trap's MQTT connection. It has no thread and no queue: the store is the only queue."""

import ssl
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import MQTTMessage
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from trapline.shared.sync.credentials import Credentials
from trapline.shared.sync.mqtt import mqtt_client
from trapline.shared.sync.places import topic

KEEPALIVE_S = 120


class LinkError(Exception):
    """The server cannot be reached just now. The message says why, for a person."""


class Connection:
    def __init__(self, credentials: Credentials, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        self._up = topic(credentials.trap, "up")
        self._where = where = f"{credentials.host}:{credentials.port}"
        self._received: deque[bytes] = deque(maxlen=16)
        self._refusal: ReasonCode | None = None
        try:
            self._client = client = mqtt_client(
                credentials.trap, credentials.password, credentials.authority
            )
            client.on_connect, client.on_message = self._on_connect, self._on_message
            client.connect_timeout = timeout_s
            client.connect(str(credentials.host), credentials.port, KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            raise LinkError(f"{where} is not this trap's server: {error.verify_message}") from None
        except (OSError, UnicodeError) as error:
            raise LinkError(f"cannot connect to {where}: {error}") from None
        if not self._wait(client.is_connected, deadline):
            self.close()
            raise LinkError(f"the broker at {where} does not answer")
        subscribed: list[bool] = []
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.subscribe(topic(credentials.trap, "down"))
        self._wait(lambda: bool(subscribed), deadline)

    def send(self, envelope: bytes) -> None:
        # QoS 0: the broker's acknowledgement would prove nothing that the server's reply does not.
        self._client.publish(self._up, envelope)

    def receive(self, deadline: float) -> bytes | None:
        """The next envelope, or None if `time.monotonic` reaches the deadline first."""
        arrived = self._wait(lambda: bool(self._received), deadline)
        return self._received.popleft() if arrived else None

    def close(self) -> None:
        self._client.disconnect()
        if (socket := self._client.socket()) is not None:
            socket.close()
        # paho closes its own pair of sockets only as it is freed, which these would put off.
        self._client.on_connect = self._client.on_message = None

    def _wait(self, done: Callable[[], bool], deadline: float) -> bool:
        while not done():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            if self._client.loop(min(left, 1.0)) != MQTTErrorCode.MQTT_ERR_SUCCESS:
                self.close()
                if self._refusal is not None:
                    raise LinkError(
                        f"{self._where} refuses this trap ({self._refusal}): was it revoked?"
                    )
                raise LinkError(f"the connection to {self._where} was lost")
        return True

    def _on_connect(self, _: Any, __: Any, ___: Any, reason: ReasonCode, ____: Any) -> None:
        self._refusal = reason if reason.is_failure else None

    def _on_message(self, _: Any, __: Any, message: MQTTMessage) -> None:
        self._received.append(bytes(message.payload))
