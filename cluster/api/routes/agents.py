"""What agents call, and their silence."""

import re
from datetime import datetime

from django.utils import timezone
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel
from rest_framework import exceptions
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from cluster.agent.protocol import Heartbeat, HeartbeatReply, Output, OutputReceipt
from cluster.api import shapes
from cluster.api.base import View
from cluster.models import Agent, Token
from cluster.operations.agents.heartbeats import HeartbeatSpec, NodeTaken, exchange
from cluster.operations.agents.output import OutputSpec, store_output
from cluster.operations.agents.silence import confirm_lost
from cluster.operations.change import changing
from cluster.queries.agents import presence
from cluster.queries.agents.news import news_of
from cluster.queries.callers.access import Access
from cluster.queries.callers.authentication import TokenAuthentication
from cluster.schema.base import parse
from scheduler.language.errors import InputError, shown


class LatestNews(BaseModel):
    news: int


class SilentAgent(BaseModel):
    node: str
    seen_at: datetime


class SilentAgents(BaseModel):
    agents: list[SilentAgent]


def _listing(silent: list[Agent]) -> Response:
    return Response({"agents": [{"node": agent.node.name, "seen_at": agent.seen_at} for agent in silent]})


class _ForAgents(APIView):
    schema = AutoSchema()
    authentication_classes = [TokenAuthentication]
    permission_classes = [IsAuthenticated]

    @property
    def token(self) -> Token:
        assert isinstance(self.request.auth, Token)
        return self.request.auth

    def require_agent(self) -> None:
        if not Access(self.token.user).has("run_agent"):
            raise exceptions.PermissionDenied("This takes the 'run_agent' permission.")

    def require_node(self, node: str) -> None:
        if self.token.node and self.token.node != node:
            raise exceptions.PermissionDenied(f"this token is good only for node {self.token.node}")


class Heartbeats(_ForAgents):
    @extend_schema(request=Heartbeat, responses={200: HeartbeatReply, "4XX": shapes.Error})
    def post(self, request: Request) -> Response:
        """An agent says what runs on its node, and is told what should. The first one registers the node."""
        beat = parse(HeartbeatSpec, request.data)
        self.require_node(beat.node)
        try:
            return Response(exchange(self.token.user, beat).model_dump(exclude_defaults=True))
        except NodeTaken as error:
            return Response({"detail": str(error)}, status=409)


class Outputs(_ForAgents):
    @extend_schema(request=Output, responses={200: OutputReceipt, "4XX": shapes.Error})
    def post(self, request: Request) -> Response:
        """An agent adds to the output of its containers."""
        self.require_agent()
        output = parse(OutputSpec, request.data)
        self.require_node(output.node)
        return Response({"ends": store_output(output)})


class News(_ForAgents):
    @extend_schema(
        parameters=[
            OpenApiParameter("node", str, required=True),
            OpenApiParameter("after", int, description="The news that the agent has already."),
        ],
        responses={200: LatestNews, "4XX": shapes.Error},
    )
    def get(self, request: Request) -> Response:
        """A number that changes when the node has a container to start or stop, and so should send a heartbeat.

        While it equals `after`, `treadle serve` holds the answer back, for up to 25 seconds.
        """
        self.require_agent()
        if not (node := request.query_params.get("node", "")):
            raise InputError("expected the name of a node", "node")
        self.require_node(node)
        if not re.fullmatch("-?[0-9]{1,18}", after := request.query_params.get("after", "0")):
            raise InputError(f"expected a whole number, not {shown(after)}", "after")
        return Response({"news": news_of(node)})


class Silent(View):
    shape = SilentAgents

    def get(self, request: Request) -> Response:
        """Agents that have passed the timeout, and whose nodes are not lost or still hold commands."""
        return _listing(list(presence.unconfirmed(timezone.now())))


class ConfirmLost(View):
    schema = AutoSchema()

    @extend_schema(request=None, responses={200: SilentAgents, "4XX": shapes.Error})
    def post(self, request: Request) -> Response:
        """Mark the node of every silent agent lost, and list them. Their containers are asked for again."""
        if request.query_params:
            raise InputError("this takes no parameters; agents/silent/ lists the nodes that it would mark")
        with changing(self.user) as change:
            return _listing(confirm_lost(change))
