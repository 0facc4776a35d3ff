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


async def answer(message):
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
    result = await Crew(agents=agents, tasks=tasks, tracing=False).akickoff({"message": message})
    return result.pydantic.response


serve(answer)
