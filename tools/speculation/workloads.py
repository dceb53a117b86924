"""The requests of everyday.py. They were fixed before any drafter was tuned on them."""

from typing import Any

Body = dict[str, Any]

# The default model's own template shows no tools, so both servers get this one.
TEMPLATE = (
    "{% if tools %}<|im_start|>system\nYou can call these tools:\n"
    "{% for tool in tools %}{{ tool | tojson }}\n{% endfor %}"
    'Answer with <tool_call>\n{"name": ..., "arguments": ...}\n</tool_call><|im_end|>\n{% endif %}'
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content or '' }}"
    "{% for call in m.tool_calls or [] %}"
    '<tool_call>\n{"name": "{{ call.function.name }}", '
    '"arguments": {{ call.function.arguments | tojson }}}\n</tool_call>'
    "{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
TEXT = {"type": "string", "maxLength": 40}
NUMBER = {"type": "integer", "minimum": 0, "maximum": 9999}
SWITCH = {"type": "boolean"}


def record(**properties: Body) -> Body:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties} | closed


def one_of(*values: str) -> Body:
    return {"type": "string", "enum": list(values)}


def asking(text: str, **fields: Any) -> Body:
    return {"messages": [{"role": "user", "content": text}]} | fields


def extraction(schema: Body, text: str) -> Body:
    described = {"name": "record", "strict": True, "schema": schema}
    return asking(
        f"Describe this as JSON. {text}",
        response_format={"type": "json_schema", "json_schema": described},
    )


PERSON = record(
    first_name=TEXT, last_name=TEXT, age=NUMBER, city=TEXT, occupation=TEXT, is_married=SWITCH
)
TICKET = record(
    category=one_of("billing_question", "technical_problem", "feature_request"),
    priority=one_of("low", "medium", "high"),
    customer_sentiment=one_of("satisfied", "neutral", "frustrated"),
    needs_follow_up=SWITCH,
    summary=TEXT,
)
ITEM = record(product_name=TEXT, quantity=NUMBER, unit_price=NUMBER)
ORDER = record(
    order_number=NUMBER,
    shipping_address=record(street=TEXT, city=TEXT, postal_code=TEXT),
    items={"type": "array", "items": ITEM, "minItems": 2, "maxItems": 2},
)
JSON = [
    extraction(PERSON, "Ada Moreno is 41, a married baker from Porto."),
    extraction(TICKET, "I was charged twice in May and nobody answers my mails."),
    extraction(ORDER, "Order 5512 to 9 Elm Road, Leeds, LS2: 3 mugs at 7 and 1 kettle at 30."),
    extraction(PERSON, "Tom Okafor, 29 and single, drives a bus in Accra."),
    extraction(TICKET, "The app is great. Could it have a dark theme one day?"),
    extraction(ORDER, "Order 88 to 4 Quay Street, Cork, T12: 2 lamps at 25 and 6 bulbs at 3."),
]

FUNCTIONS = {
    "get_current_weather": record(location=TEXT, unit=one_of("celsius", "fahrenheit")),
    "search_documents": record(query=TEXT, max_results=NUMBER),
    "create_calendar_event": record(title=TEXT, duration_minutes=NUMBER, send_invitations=SWITCH),
}
OFFERED = {
    "tools": [
        {"type": "function", "function": {"name": name, "parameters": parameters}}
        for name, parameters in FUNCTIONS.items()
    ],
    "tool_choice": "required",
    "parallel_tool_calls": False,
}
TOOLS = [
    asking(text, **OFFERED)
    for text in [
        "What is the weather in Oslo?",
        "Find five documents about tidal power.",
        "Put a 30 minute budget review in my calendar.",
        "Is it warm in Lima today, in fahrenheit?",
        "Search the documents for the travel policy.",
        "Schedule lunch with the team for an hour, and invite them.",
    ]
]

AGENT = [
    asking(
        f"Write a Python function load_{name}(path) that reads a JSON file of {name} and returns "
        "them as a list. Handle a missing file."
    )
    for name in ["users", "orders", "invoices", "products", "tickets", "payments"]
]

PROSE = [
    asking(text)
    for text in [
        "Tell a story about a lighthouse keeper who finds a letter.",
        "Why do leaves change colour in autumn?",
        "Describe a street market at dawn.",
    ]
]

WORKLOADS = {"json": JSON, "tools": TOOLS, "agent": AGENT, "prose": PROSE}
