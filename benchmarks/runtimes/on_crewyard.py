"""One shared crew from the packaged YAML, journalled to the default SQLite database."""

from worker import MODEL, lookup_order, serve

from crewyard import create_crew

crew = create_crew(model=f"openai/{MODEL}", tools=[lookup_order])


async def answer(message):
    return (await crew.arun(message)).response


serve(answer)
