"""Tools that several tests use."""

import threading

import yoke

PATIENCE = 30


class Shop:
    def __init__(self):
        self.refunds = []
        self.entered = threading.Event()
        self.released = threading.Event()
        self.refund = yoke.tool(self._refund, name="refund", cost="args.amount")
        self.stall = yoke.tool(self._stall, name="stall", effect="read")

    def _refund(self, order: str, amount: float) -> str:
        """Refunds an order."""
        self.refunds.append((order, amount))
        return f"Refunded {order}."

    def _stall(self) -> str:
        self.entered.set()
        self.released.wait(PATIENCE)
        return "Released."

    def agent(self, *replies, **options):
        options.setdefault("settings", {"limits": {"spend": 100}})
        return yoke.Agent(yoke.Script(*replies), tools=[self.refund, self.stall], **options)


def refund(amount, order="A1"):
    return yoke.call("refund", order=order, amount=amount)


def results(chat):
    return [event.text for event in chat.history() if isinstance(event, yoke.ToolResult)]
