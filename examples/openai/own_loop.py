"""You call your own model. The gateway picks the tools and runs the calls.

pip install openai; TOOLGATE_KEY=... OPENAI_API_KEY=... OPENAI_MODEL=... python own_loop.py '...'
"""

import json
import os
import sys
from urllib.request import Request, urlopen

from openai import OpenAI

url: str = os.environ.get("TOOLGATE_URL", "http://127.0.0.1:8080")
question: str = sys.argv[1] if len(sys.argv) > 1 else "北京今天天气怎么样？"
model = OpenAI()


def gateway(path: str, body: dict) -> dict:
    headers = {"Authorization": f"Bearer {os.environ['TOOLGATE_KEY']}"}
    with urlopen(Request(f"{url}/v1/{path}", json.dumps(body).encode(), headers)) as response:
        return json.load(response)


tools: list[dict] = gateway("route", {"query": question, "format": "openai"})["items"]
messages: list[dict] = [{"role": "user", "content": question}]

for turn in range(1, 10):
    # The last turn has no tools, so the model must answer.
    offer = {"tools": tools} if turn <= 8 and tools else {}
    reply = model.chat.completions.create(model=os.environ["OPENAI_MODEL"], messages=messages, **offer)
    message = reply.choices[0].message.model_dump(exclude_none=True)
    if not offer or not message.get("tool_calls"):
        print(message.get("content", ""))
        break
    messages += [message, *gateway("tool-calls", {"tool_calls": message["tool_calls"]})["messages"]]
