"""Three shared agents on one model, handing over in code. Nothing is stored."""

from pydantic_ai import Agent, NativeOutput
from pydantic_ai.models.openai import OpenAIChatModel
from worker import MODEL, Answer, Intent, lookup_order, persona, prompt, serve

model = OpenAIChatModel(MODEL)
intent = Agent(model, instructions=persona("intent"), output_type=NativeOutput(Intent))
execution = Agent(model, instructions=persona("execution"), tools=[lookup_order])
organization = Agent(model, instructions=persona("organization"), output_type=NativeOutput(Answer))


async def answer(message):
    plan = (await intent.run(prompt("intent", message))).output.model_dump_json()
    found = (await execution.run(prompt("execution", message, plan))).output
    return (await organization.run(prompt("organization", message, plan, found))).output.response


async def stream(message):
    async with execution.run_stream(message) as result:
        async for text in result.stream_text(delta=True, debounce_by=None):
            yield text


serve(answer, stream)
