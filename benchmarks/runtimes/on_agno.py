"""Three shared agents on one model, handing over in code. Nothing is stored."""

from agno.agent import Agent
from agno.models.openai import OpenAIChat
from worker import MODEL, Answer, Intent, lookup_order, persona, prompt, serve

common = {"model": OpenAIChat(id=MODEL), "telemetry": False}
intent = Agent(instructions=persona("intent"), output_schema=Intent, **common)
execution = Agent(instructions=persona("execution"), tools=[lookup_order], **common)
organization = Agent(instructions=persona("organization"), output_schema=Answer, **common)


async def answer(message):
    plan = (await intent.arun(prompt("intent", message))).content.model_dump_json()
    found = (await execution.arun(prompt("execution", message, plan))).content
    return (await organization.arun(prompt("organization", message, plan, found))).content.response


serve(answer)
