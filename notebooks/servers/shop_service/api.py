"""The service's front door: who is asking, and is the request well formed?"""

import json
from hashlib import sha256
from pathlib import Path
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field, StrictBool
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from labkit import ToolError
from labkit.messages import Json

from . import store
from .desk import Desk
from .tools import OrderId

PAGE = Path(__file__).with_name("page")
PAGE_TYPES = {"index.html": "text/html", "chat.js": "text/javascript", "chat.css": "text/css"}
# The browser may load nothing from elsewhere, and no other site may put our button in a frame.
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"
}

Bearer = Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]


class Chat(BaseModel, extra="forbid"):
    message: str = Field(max_length=2000, pattern=r"\S")


class Decision(BaseModel, extra="forbid"):
    confirm: StrictBool


def bad_request(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer repeats the input, and crashes if that is NaN or half a character."""
    problems = [{"loc": one["loc"], "msg": one["msg"]} for one in error.errors()]
    return Response(json.dumps({"detail": problems}), 422, media_type="application/json")


def create_app(desk: Desk, tokens: dict[str, int]) -> FastAPI:
    """`tokens` gives the customer's id for each access token."""
    app = FastAPI(
        title="Juniper Outdoor", docs_url=None, redoc_url=None
    )  # Those need the internet.
    app.add_exception_handler(RequestValidationError, bad_request)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=32_000)
    # Looked up by hash, so that the time a lookup takes says nothing about a token.
    customers = {sha256(token.encode()).digest(): who for token, who in tokens.items()}

    def signed_in(bearer: Bearer) -> int:
        who = customers.get(sha256(bearer.credentials.encode()).digest())
        if who is None:
            raise HTTPException(401, "Unknown token.", {"WWW-Authenticate": "Bearer"})
        return who

    @app.post("/chat")
    def chat(body: Chat, customer_id: Annotated[int, Depends(signed_in)]) -> Json:
        with desk.serving(customer_id) as session:
            return desk.chat(session, body.message)

    @app.post("/offers/{offer_id}")
    def confirm(
        offer_id: str, body: Decision, customer_id: Annotated[int, Depends(signed_in)]
    ) -> Json:
        with desk.serving(customer_id) as session:
            return desk.confirm(session, offer_id, body.confirm)

    @app.get("/orders/{order_id}")
    def order(order_id: OrderId, customer_id: Annotated[int, Depends(signed_in)]) -> Json:
        try:
            return store.own_order(desk.shop, customer_id, order_id)
        except ToolError as error:
            raise HTTPException(404, str(error)) from None

    @app.get("/account")
    def account(customer_id: Annotated[int, Depends(signed_in)]) -> Json:
        return {
            "orders": store.own_orders(desk.shop, customer_id),
            "offer": desk.offers.open_for(customer_id, desk.clock.now()),
        }

    @app.get("/", include_in_schema=False)
    @app.get("/page/{name}", include_in_schema=False)
    def page(name: str = "index.html") -> FileResponse:
        if name not in PAGE_TYPES:
            raise HTTPException(404)
        return FileResponse(PAGE / name, media_type=PAGE_TYPES[name], headers=PAGE_HEADERS)

    return app
