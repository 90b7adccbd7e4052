"""A user's LangChain and LangGraph apps, traced by the real SDK. test_sdks.py compares what they logged."""

from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langfuse import get_client
from langfuse.langchain import CallbackHandler
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


@tool
def lookup(number: int) -> str:
    """Finds an order."""
    return f"order {number} is late"


def model(name, *messages):
    """Gives each message a model name and a random id, as a provider does."""
    named = (AIMessage(**each, response_metadata={"model_name": name}) for each in messages)
    return GenericFakeChatModel(messages=named)


def agent(llm):
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [llm.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([lookup]))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile()


def traced(tag):
    return {"callbacks": [CallbackHandler()], "metadata": {"langfuse_tags": [tag]}}


for name in ("zephyr", "aquilon"):
    for n in range(3):
        answer = {"content": f"Answer {n}{', at length' if n and name == 'aquilon' else ''}."}
        chain = ChatPromptTemplate([("user", "{question}")]) | model(name, answer)
        chain.invoke({"question": f"Question {n}?"}, traced(f"chain-{name}"))
        call = {"content": "", "tool_calls": [{"name": "lookup", "args": {"number": n}, "id": f"{name}{n}"}]}
        question = {"messages": [HumanMessage(f"Question {n}?")]}
        agent(model(name, call, answer)).invoke(question, traced(f"graph-{name}"))
get_client().flush()
