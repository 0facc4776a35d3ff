"""Built per request: a shared Crew mixes users' prompts, and a shared LLM their token counts."""

import logging

from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool
from worker import MODEL, TEXTS, Answer, Intent, lookup_order, serve

# It warns of approximate token counts on every call.
logging.getLogger("crewai").setLevel(logging.ERROR)

STEPS = {
    "intent": ([], Intent),
    "execution": ([tool("lookup_order")(lookup_order)], None),
    "organization": ([], Answer),
}


def build():
    llm, agents, tasks = LLM(model=f"openai/{MODEL}"), [], []
    for name, (tools, shape) in STEPS.items():
        texts = TEXTS[name]
        agent = Agent(
            role=texts["role"],
            goal=texts["goal"],
            backstory=texts["backstory"],
            llm=llm,
            tools=tools,
        )
        task = Task(
            description=texts["description"] + "\n\nThe user's message:\n{message}",
            expected_output=texts["expected_output"],
            agent=agent,
            output_pydantic=shape,
        )
        agents.append(agent)
        tasks.append(task)
    return Crew(agents=agents, tasks=tasks, tracing=False)


async def answer(message):
    result = await build().akickoff({"message": message})
    return result.pydantic.response


if __name__ == "__main__":
    serve(answer)
