# LlamaIndex runs the loop, with your own model, and gets its tools over MCP.
# Untested: written from LlamaIndex's source, and never run.
# pip install llama-index-core llama-index-tools-mcp llama-index-llms-openai-like
import asyncio
import os
import sys

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai_like import OpenAILike
from llama_index.tools.mcp import BasicMCPClient, McpToolSpec


async def main(question: str = "Where is order 202405180001?") -> None:
    toolgate = BasicMCPClient(
        os.environ.get("TOOLGATE_URL", "http://127.0.0.1:8080") + "/mcp",
        headers={"Authorization": f"Bearer {os.environ['TOOLGATE_KEY']}"},
    )
    llm = OpenAILike(
        model=os.environ["OPENAI_MODEL"],
        api_base=os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1"),
        is_chat_model=True,
        is_function_calling_model=True,
    )
    agent = FunctionAgent(tools=await McpToolSpec(toolgate).to_tool_list_async(), llm=llm)
    print(await agent.run(question))


asyncio.run(main(*sys.argv[1:2]))
