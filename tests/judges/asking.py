import asyncio

from bothways.judges.base import Presentation
from bothways.judges.registry import load_judge
from bothways.settings import Settings

SHOWN = Presentation("Name a fruit.", "A pear, for one.", "No.")


def loaded(judge, **settings):
    return load_judge(judge, Settings(**settings))


def ask(judge, presentation=SHOWN, **settings):
    return ask_each(judge, [presentation], **settings)[0]


def ask_each(judge, presentations, *, together=False, **settings):
    async def work():
        async with loaded(judge, **settings) as opened:
            if together:
                return await asyncio.gather(
                    *(opened.ask(each, opened.render(each)) for each in presentations)
                )
            return [await opened.ask(each, opened.render(each)) for each in presentations]

    return asyncio.run(work())
