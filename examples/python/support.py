"""A support agent behind FastAPI. It streams, stops at a refund over the limit, and goes on after
a restart, since each chat is only a file.

    pip install fastapi uvicorn
    SUPPORT_DEVICE=anthropic/claude-sonnet-5-5 uvicorn support:app
    curl -N localhost:8000/chats/7/messages --json '{"text": "Please refund order B2."}'
    curl -N localhost:8000/chats/7/calls/2.0 --json '{"approve": true}'

It checks nobody's identity. Put the last route behind your staff's login.
"""

import json
import os
import sqlite3
from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path
from typing import Annotated

import yoke
from fastapi import Body, FastAPI, Request
from fastapi.encoders import jsonable_encoder
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import Field

DATA = Path(os.environ.get("SUPPORT_DATA", "support-data"))
ORDERS = {"A1": ("kettle", 35.0), "B2": ("espresso machine", 420.0)}


@yoke.tool(effect="read")
def get_order(order: str) -> dict[str, object]:
    """Gives the item and the price of an order."""
    if order not in ORDERS:
        raise yoke.ToolError(f"There is no order {order}.")
    item, price = ORDERS[order]
    return {"order": order, "item": item, "price": price}


@yoke.tool(effect="irreversible", cost="args.amount")
def refund(order: str, amount: Annotated[float, Field(gt=0)], context: yoke.Context) -> str:
    """Refunds an order."""
    get_order(order)
    with closing(sqlite3.connect(DATA / "refunds.db")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS refunds (call PRIMARY KEY, 'order', amount)")
        database.execute("INSERT INTO refunds VALUES (?, ?, ?)", (context.call_id, order, amount))
    return f"Refunded {amount:.2f} on order {order}."


DATA.mkdir(exist_ok=True)
app = FastAPI()
agent = yoke.Agent(
    os.environ.get("SUPPORT_DEVICE"),
    system="You help the customers of a shop. Look an order up before you refund it.",
    tools=[get_order, refund],
    settings={"limits": {"spend": 100, "hard_cap": 1000}},
)


def chat(number: int) -> yoke.AsyncConversation:
    return agent.async_conversation(DATA / f"{number}.jsonl")


async def streamed(conversation: yoke.AsyncConversation, text: str | None) -> StreamingResponse:
    events = conversation.stream(text)
    # An error before the first event can still become an HTTP status.
    first = await anext(events)

    async def lines() -> AsyncIterator[str]:
        yield line_of(first)
        async for event in events:
            yield line_of(event)

    return StreamingResponse(lines(), media_type="text/event-stream")


def line_of(event: yoke.Event | yoke.Result) -> str:
    return f"data: {json.dumps(for_client(event))}\n\n"


def for_client(value: object) -> object:
    """Plain JSON, without the server's folders."""
    return jsonable_encoder(value, custom_encoder={Path: lambda path: path.name})


@app.get("/chats/{number}")
async def show(number: int) -> object:
    conversation = chat(number)
    return for_client({"state": await conversation.state(), "events": await conversation.history()})


@app.post("/chats/{number}/messages")
async def say(number: int, text: Annotated[str, Body(embed=True)]) -> StreamingResponse:
    return await streamed(chat(number), text)


@app.post("/chats/{number}/calls/{call}")
async def decide(
    number: int, call: str, approve: Annotated[bool, Body(embed=True)]
) -> StreamingResponse:
    conversation = chat(number)
    if approve:
        await conversation.approve(call, by="staff")
    else:
        await conversation.deny(call, by="staff", reason="Our staff declined this refund.")
    return await streamed(conversation, None)


@app.exception_handler(yoke.YokeError)
async def explain(_: Request, error: yoke.YokeError) -> JSONResponse:
    status = {"usage": 400, "locked": 409}.get(error.code, 500)
    return JSONResponse({"code": error.code, "message": error.message}, status)
