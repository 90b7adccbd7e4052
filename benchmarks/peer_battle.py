"""The peer: autoevals' Battle in both orders, on the OpenAI SDK's aiohttp transport. It stores nothing."""

import asyncio
import json
import sys
from pathlib import Path

from autoevals import Battle
from openai import AsyncOpenAI, DefaultAioHttpClient


async def main(path, concurrency):
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    orders = (("baseline", "candidate"), ("candidate", "baseline"))
    jobs = ((row["input"], row[first], row[second]) for row in rows for first, second in orders)
    scores = []
    async with AsyncOpenAI(http_client=DefaultAioHttpClient()) as client:
        battle = Battle(client=client, model="gpt-4o")

        async def work():
            for task, first, second in jobs:
                scores.append((await battle.eval_async(first, second, instructions=task)).score)

        await asyncio.gather(*(work() for _ in range(concurrency)))
    print(len(scores), sum(scores) / len(scores))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))
