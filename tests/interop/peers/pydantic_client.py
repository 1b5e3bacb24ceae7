"""Holds the conversations through Pydantic AI."""

import asyncio
import base64
import warnings

from openai import AsyncOpenAI
from pydantic_ai import Agent, BinaryContent, NativeOutput, StructuredDict, Tool
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.groq import GroqModel
from pydantic_ai.models.mistral import MistralModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.models.openrouter import OpenRouterModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.bedrock import BedrockProvider
from pydantic_ai.providers.deepseek import DeepSeekProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.groq import GroqProvider
from pydantic_ai.providers.mistral import MistralProvider
from pydantic_ai.providers.moonshotai import MoonshotAIProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openrouter import OpenRouterProvider
from services import KEY

# The clients close their connections when they are collected, in the loop that opened them.
LOOP = asyncio.new_event_loop()


def model_of(preset, name, url):
    origin = url.removesuffix("/v1")
    client = AsyncOpenAI(base_url=url, api_key=KEY, max_retries=0)
    match preset:
        case "responses":
            return OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=client))
        case "anthropic":
            return AnthropicModel(name, provider=AnthropicProvider(api_key=KEY, base_url=url))
        case "gemini":
            return GoogleModel(name, provider=GoogleProvider(api_key=KEY, base_url=url))
        case "openrouter":
            return OpenRouterModel(name, provider=OpenRouterProvider(openai_client=client))
        case "deepseek":
            return OpenAIChatModel(name, provider=DeepSeekProvider(openai_client=client))
        case "moonshot":
            return OpenAIChatModel(name, provider=MoonshotAIProvider(openai_client=client))
        case "groq":
            return GroqModel(name, provider=GroqProvider(api_key=KEY, base_url=origin))
        case "mistral":
            return MistralModel(name, provider=MistralProvider(api_key=KEY, base_url=origin))
        case "bedrock":
            provider = BedrockProvider(
                aws_access_key_id="id",
                aws_secret_access_key=KEY,
                base_url=url,
                region_name="us-east-1",
            )
            return BedrockConverseModel(name, provider=provider)


async def drain(context, events):
    """A handler of events makes the agent ask for streams, as the others do."""
    async for _ in events:
        pass


async def work(model, shared):
    script = shared["work"]
    spec = script["tool"]
    tool = Tool.from_schema(
        lambda **_: script["result"], spec["name"], spec["description"], spec["input_schema"]
    )
    settings = {"thinking": script["effort"]}
    agent = Agent(model, instructions=shared["system"], tools=[tool], model_settings=settings)
    picture = BinaryContent(base64.b64decode(shared["picture"]), media_type="image/png")
    first = await agent.run([script["prompts"][0], picture], event_stream_handler=drain)
    history = first.all_messages()
    await agent.run(script["prompts"][1], message_history=history, event_stream_handler=drain)


async def answer(model, shared):
    script = shared["answer"]
    has_schemas = model.profile.get("supports_json_schema_output")
    output = NativeOutput(StructuredDict(script["schema"]), name="answer") if has_schemas else str
    settings = {"thinking": False, "temperature": script["temperature"]}
    agent = Agent(model, instructions=shared["system"], output_type=output, model_settings=settings)
    await agent.run(script["prompt"], event_stream_handler=drain)


def converse(preset, name, url, conversation, shared):
    with warnings.catch_warnings():
        # It warns of each setting that it leaves out.
        warnings.simplefilter("ignore")
        hold = {"work": work, "answer": answer}[conversation]
        LOOP.run_until_complete(hold(model_of(preset, name, url), shared))
