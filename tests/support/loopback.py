import asyncio
import threading
from contextlib import contextmanager

from aiohttp import web


@contextmanager
def background_loop():
    """An event loop in a thread. Yields a function that runs a coroutine on it and returns the result."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def run(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    async def cancel_the_rest():
        if tasks := [task for task in asyncio.all_tasks() - {asyncio.current_task()} if task.cancel()]:
            await asyncio.wait(tasks, timeout=1)

    try:
        yield run
    finally:
        run(cancel_the_rest())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def serving(app):
    """Serve an aiohttp application on a free loopback port, from a thread. Yields its base URL."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)

    async def start():
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        return runner.addresses[0][1]

    with background_loop() as run:
        try:
            yield f"http://127.0.0.1:{run(start())}"
        finally:
            run(runner.cleanup())
