"""The gateway picks the tools, calls the model and runs the calls.

pip install openai; TOOLGATE_KEY=... python gateway_loop.py 'Where is order 202405180001?'
"""

import os
import sys

from openai import OpenAI

url: str = os.environ.get("TOOLGATE_URL", "http://127.0.0.1:8080")
question: str = sys.argv[1] if len(sys.argv) > 1 else "北京今天天气怎么样？"
client = OpenAI(base_url=f"{url}/v1", api_key=os.environ["TOOLGATE_KEY"])

with client.chat.completions.stream(model="helpdesk", messages=[{"role": "user", "content": question}]) as stream:
    for event in stream:
        if event.type == "content.delta":
            print(event.delta, end="", flush=True)
print()
