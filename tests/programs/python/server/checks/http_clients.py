"""`SITE` has TLS. It answers `/gzip` and `/redirect`, and any other request with its method, `x-mark` and body."""

import asyncio
import http.client
import os
import random
import socket
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import aiohttp
import httpx
import httpx2
import requests
import urllib3

from . import raises

SITE, SILENT, CUT, CLOSED = (os.environ.get(name, "") for name in ("SITE", "SILENT", "CUT", "CLOSED"))
MARK, LARGE = {"x-mark": "é".encode().hex()}, "x" * 300_000


def blocking_libraries_post_and_follow_and_unpack():
    for library in (httpx, httpx2):
        with library.Client(follow_redirects=True) as client:
            assert client.post(SITE, headers=MARK, content=LARGE).text == f"POST c3a9 {LARGE}"
            assert client.put(SITE, content=iter([b"in ", b"pieces"])).text == "PUT  in pieces"
            assert [client.get(f"{SITE}/{path}").text for path in ("gzip", "redirect")] == ["unpacked", "GET  "]
            assert client.head(SITE).content == b""
    with requests.Session() as session:
        assert session.post(SITE, headers=MARK, data="text").text == "POST c3a9 text"
        assert [session.get(f"{SITE}/{path}").text for path in ("gzip", "redirect")] == ["unpacked", "GET  "]
    assert urllib3.request("DELETE", SITE, body=b"text").data == b"DELETE  text"
    assert urllib.request.urlopen(f"{SITE}/redirect").read() == b"GET  "


async def async_libraries_overlap_their_requests():
    for library in (httpx, httpx2):
        async with library.AsyncClient() as client:
            waiting = asyncio.create_task(client.get(SILENT))
            responses = await asyncio.gather(*(client.post(SITE, content=str(number)) for number in range(5)))
            assert [response.text for response in responses] == [f"POST  {number}" for number in range(5)]
            assert waiting.cancel()
    async with aiohttp.ClientSession() as session:
        for _ in range(2):
            async with session.post(SITE, headers=MARK, data=LARGE) as response:
                assert (response.status, response.reason, await response.text()) == (200, "OK", f"POST c3a9 {LARGE}")
        async with session.get(f"{SITE}/gzip") as response:
            assert await response.text() == "unpacked"


def failures_have_each_librarys_own_types():
    for url, options, of_httpx, of_requests in [
        (SILENT, {"timeout": 0.05}, httpx.ReadTimeout, requests.ReadTimeout),
        (CUT, {}, httpx.TransportError, requests.RequestException),
        (CLOSED, {}, httpx.ConnectError, requests.ConnectionError),
    ]:
        with raises(of_httpx):
            httpx.get(url, **options)
        with raises(of_requests):
            requests.get(url, **options)
    with raises(urllib.error.URLError):
        urllib.request.urlopen(CLOSED)


async def async_failures_have_them_too():
    async with httpx.AsyncClient(timeout=0.05) as client:
        with raises(httpx.ReadTimeout):
            await client.get(SILENT)
        with raises(httpx.ConnectError):
            await client.get(CLOSED, timeout=30)
    async with aiohttp.ClientSession() as session:
        with raises(aiohttp.ClientConnectionError):
            await session.get(CLOSED)


def a_granted_name_resolves():
    found = socket.getaddrinfo(urlsplit(SITE).hostname, "https", socket.AF_INET, socket.SOCK_STREAM)
    assert [(family, place[1]) for family, *_, place in found] == [(socket.AF_INET, 443)]


def jobs_that_share_a_limit_take_turns():
    for limit in (threading.Lock(), threading.Semaphore(2)):

        def fetch(number, limit=limit):
            limit.acquire()
            try:
                return requests.post(SITE, str(number)).text
            finally:
                limit.release()

        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(fetch, range(4))) == [f"POST  {number}" for number in range(4)]


def any_request_arrives_whole_however_it_is_cut_up():
    dice, connection = random.Random(1), http.client.HTTPSConnection(urlsplit(SITE).netloc)
    for _ in range(20):
        pieces = ["".join(dice.choices("0a;\r\n", k=dice.randrange(1, 40))).encode() for _ in range(dice.randrange(5))]
        connection.request("POST", "/", dice.choice([iter, b"".join])(pieces))
        response = connection.getresponse()
        assert b"".join(iter(lambda it=response: it.read(dice.randrange(1, 30)), b"")) == b"POST  " + b"".join(pieces)
