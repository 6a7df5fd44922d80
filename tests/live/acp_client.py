"""Drives `terra acp` with the official Python SDK, and prints what it saw as JSON."""
import asyncio
import json
import os
import sys

import acp
from acp.schema import AllowedOutcome, RequestPermissionResponse, TextContentBlock


class Editor:
    def __init__(self):
        self.updates = []
        self.answers = ["allow_once", "reject_once", "allow_once"]

    async def session_update(self, session_id, update, **_):
        self.updates.append(update.model_dump(by_alias=True, exclude_none=True))

    async def request_permission(self, options, **_):
        kind = self.answers.pop(0)
        chosen = next(option for option in options if option.kind == kind)
        return RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=chosen.option_id))


def words(text):
    return TextContentBlock(type="text", text=text)


def started(editor):
    return acp.spawn_agent_process(editor, sys.argv[1], "acp", env=dict(os.environ))


async def main():
    first, second = Editor(), Editor()
    async with started(first) as (agent, _):
        await agent.initialize(protocol_version=1)
        session = (await agent.new_session(cwd=os.getcwd(), mcp_servers=[])).session_id
        await agent.set_session_mode(session_id=session, mode_id="ask")
        done = await agent.prompt(session_id=session, prompt=[words("fix it")])
        waiting = asyncio.create_task(agent.prompt(session_id=session, prompt=[words("wait")]))
        while not os.path.exists("started"):
            await asyncio.sleep(0.05)
        await agent.cancel(session_id=session)
        stops = [done.stop_reason, (await waiting).stop_reason]
    async with started(second) as (agent, _):
        await agent.initialize(protocol_version=1)
        await agent.load_session(cwd=os.getcwd(), session_id=session, mcp_servers=[])
        await agent.prompt(session_id=session, prompt=[words("/undo calc.js")])
    print(json.dumps({"stops": stops, "first": first.updates, "second": second.updates}))


asyncio.run(main())
