"""What a trap says first, and what it does with each reply, whichever way they travel."""

from msgspec.structs import replace

from trapline.device.store.store import Store
from trapline.shared.sync.messages import Delivery, Down, Hello, ImageReceipt, Receipt, Welcome


def hello_from(store: Store) -> Hello:
    return replace(store.outbox.hello(), answers=store.inbox.answers())


def take_reply(store: Store, reply: Down) -> None:
    """Harmless to repeat."""
    match reply:
        case Welcome():
            for mark in reply.lost:
                store.outbox.send_again(mark)
            store.inbox.mark_noted(reply.noted)
            store.inbox.receive(reply.orders)
        case Receipt():
            store.outbox.take_receipt(reply)
        case ImageReceipt():
            store.outbox.take_image_receipt(reply)
        case Delivery(piece=piece) if piece is not None:
            store.inbox.take_piece(piece)
