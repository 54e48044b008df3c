import asyncio
import contextvars
import functools
import json
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

import anyio.from_thread
import anyio.to_thread

from . import raises

_jobs, _ticks = queue.Queue(), []


def _work():
    while True:
        number, reply = _jobs.get()
        reply.put(number * 2)


def _tick():
    while not threading.Event().wait(0.01):
        _ticks.append(1)


for _target in (_work, _tick, threading.Event().wait, functools.partial(time.sleep, 1e6)):
    threading.Thread(target=_target, daemon=True).start()


def a_worker_from_the_start_serves_its_queue_again_and_again():
    for number in range(3):
        _jobs.put((number, reply := queue.SimpleQueue()))
        assert reply.get() == number * 2


async def a_watcher_goes_on_beside_the_event_loop():
    before = len(_ticks)
    while len(_ticks) < before + 3:
        await asyncio.sleep(0.01)


def threads_wait_for_each_other_in_any_order():
    barrier, order = threading.Barrier(3), []

    def run(name):
        for step in range(2):
            barrier.wait()
            order.append((step, name))

    threads = [threading.Thread(target=run, args=(name,)) for name in "abc"]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert [step for step, _ in order] == [0, 0, 0, 1, 1, 1] and not any(thread.is_alive() for thread in threads)


def a_pool_overlaps_its_jobs_and_passes_on_their_errors():
    last = threading.Event()
    with ThreadPoolExecutor(3) as pool:
        futures = [pool.submit(last.wait), pool.submit(last.wait), pool.submit(last.set)]
        assert sorted(str(future.result()) for future in as_completed(futures)) == ["None", "True", "True"]
        with raises(ZeroDivisionError):
            pool.submit(lambda: 1 / 0).result()
        with raises(TimeoutError):
            pool.submit((never := threading.Event()).wait).result(timeout=0.01)
        never.set()


def each_thread_has_its_own_locals_context_and_name():
    local, variable, seen = threading.local(), contextvars.ContextVar("variable", default="unset"), []
    local.value = "outer"
    variable.set("outer")

    def look():
        seen.append((getattr(local, "value", "unset"), variable.get(), threading.current_thread().name))

    (thread := threading.Timer(0.01, look)).name = "timer"
    thread.start()
    thread.join()
    assert seen == [("unset", "unset", "timer")] and local.value == "outer"


def a_lock_keeps_others_out_while_its_holder_sleeps():
    lock, total = threading.Lock(), [0]

    def add(_):
        with lock:
            value = total[0]
            time.sleep(0.005)
            total[0] = value + 1

    with ThreadPoolExecutor(4) as pool:
        # `map` puts C code between the thread and its wait.
        list(pool.map(lambda _: list(map(add, range(2))), range(4)))
    assert total == [8]


async def a_thread_calls_back_into_the_event_loop():
    async def answer():
        await asyncio.sleep(0.01)
        return 42

    loop = asyncio.get_running_loop()
    assert await anyio.to_thread.run_sync(lambda: list(map(anyio.from_thread.run, [answer]))) == [42]
    assert await asyncio.to_thread(lambda: asyncio.run_coroutine_threadsafe(answer(), loop).result()) == 42
    assert await asyncio.to_thread(asyncio.run, answer()) == 42


def a_thread_runs_an_event_loop_of_its_own():
    loop = asyncio.new_event_loop()
    (thread := threading.Thread(target=loop.run_forever)).start()
    for number in range(2):
        assert asyncio.run_coroutine_threadsafe(asyncio.sleep(0.01, number), loop).result() == number
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


async def a_sleeping_job_can_be_given_up():
    with raises(TimeoutError):
        await asyncio.wait_for(asyncio.to_thread(time.sleep, 1000), 0.02)


def the_holder_of_a_lock_can_wait_for_other_threads():
    def hold(_):
        flag = []
        with threading.Lock():
            assert asyncio.run(asyncio.to_thread(lambda: 1)) == 1
            threading.Thread(target=flag.append, args=(1,)).start()
            while not flag:
                time.sleep(0.001)

    list(map(hold, [0]))


def endless_recursion_raises():
    def dive():
        return list(map(lambda _: dive(), [0]))

    for recurse in (dive, lambda: json.loads("[" * 1_000_000)):
        with raises(RecursionError):
            recurse()


def what_comes_at_any_moment_of_a_wait_is_no_timeout():
    from toolcell_runtime.threads.scheduler import Wait, wait_for

    for looks in range(4):
        answers = iter([False] * looks)
        assert wait_for(Wait(functools.partial(next, answers, True), 0.01)), looks
