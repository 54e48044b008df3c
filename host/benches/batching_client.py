"""One turn of a client as people write them: it sends a batch of echoes in one write, and then reads all the replies.

Its standard input and output are the server's pipes. It prints each call's latency, and then the turn's length, to
standard error, in seconds.
"""

import json
import sys
import time

META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


def request(number: int, text: str) -> bytes:
    params = {"name": "echo", "arguments": {"text": text}, "_meta": META}
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}).encode() + b"\n"


def take_turn(batch: int, text: str, seconds: float) -> list[float]:
    """Each call's time runs from the write to the reply's last byte, as it does for the other client."""
    requests = b"".join(request(number, text) for number in range(batch))
    latencies: list[float] = []
    began = time.perf_counter()
    with open(0, "rb", buffering=1 << 20) as replies, open(1, "wb") as pipe:
        while len(latencies) < 5 or time.perf_counter() - began < seconds:
            sent = time.perf_counter()
            pipe.write(requests)
            pipe.flush()
            for _ in range(batch):
                line = replies.readline()
                latencies.append(time.perf_counter() - sent)
                if json.loads(line)["result"]["content"][0]["text"] != text:
                    sys.exit(f"a wrong reply: {line[:500]!r}")
    return [*latencies, time.perf_counter() - began]


if __name__ == "__main__":
    batch_size, line_of_text, repeats, length = sys.argv[1:]
    print(*take_turn(int(batch_size), json.loads(f'"{line_of_text}"') * int(repeats), float(length)), file=sys.stderr)
