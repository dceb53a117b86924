"""Requests at the stated limits, and others that are legal and cost as much as they can.

Each function takes a salt, so that no cache has seen its request, and gives the path, the body, and
the status that must come.
"""

import json

MIB = 1 << 20
CHAT = "/v1/chat/completions"
TEMPLATE = (
    "{% for m in messages %}{{ m.content }}{% for call in m.tool_calls or [] %}"
    "<tool_call>\n{{ call.function | tojson }}\n</tool_call>{% endfor %}. {% endfor %}"
    "{{ (tools[0] | tojson)[:400] if tools }}assistant:"
)


def completion(status=200, **fields):
    return "/completion", {"prompt": "the", "n_predict": 40, "ignore_eos": True} | fields, status


def bans(salt):
    return completion(banned_strings=[f"phrase {salt} {i}" for i in range(200_000)])


def patterns(salt):
    return completion(banned_regex=[rf"(?s)\b(\w+ \w+)\b.*\b\1\b{salt}x{i}" for i in range(1000)])


def catastrophic_pattern(salt):
    script = f'("{"a" * 40}!?" : 999)'
    return completion(400, script=script, banned_regex=[rf"(a+)+\d.{salt}"], n_predict=60)


def script(salt):
    lines = (f'((" w{salt} {i}" : temp ~ 0.1))\n' for i in range(MIB // 40))
    return completion(script="".join(lines))


def rules(salt):
    return completion(rules=[rf"after /w{salt} {i} \w+/: temp = 1.1" for i in range(1000)])


def biases(salt):
    return completion(logit_bias=[[97 + i % 26, salt % 7 / 1e6] for i in range(200_000)])


def repetition(salt):
    table = "".join(f"| row | {(salt + i) % 10} " for i in range(390))
    guards = {"seqrep_min_length": 5, "seqrep_tolerance": 4, "seqrep_merge": 4}
    return completion(prompt=table, dry_multiplier=1, loop_guard=True, **guards)


def long_grammar(salt):
    return completion(grammar=f"root ::= [^\\n]{{1,{60000 + salt % 1000}}}")


def ambiguous_grammar(salt):
    return completion(grammar=f"root ::= (.?){{{30000 + salt % 1000}}}", n_predict=2)


def too_ambiguous_grammar(salt):
    return completion(400, grammar=f"root ::= (.?){{{80000 + salt % 100}}}")


def enum(salt):
    return completion(json_schema={"enum": [f"word {salt % 100} {i}" for i in range(50_000)]})


def wide_schema(salt):
    keys = {f"k{salt} {i}": {"type": "string", "maxLength": 9} for i in range(2000)}
    return completion(json_schema={"type": "object", "properties": keys})


def tools(salt):
    parameters = {"properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}
    listed = [
        {"type": "function", "function": {"name": f"f{salt}_{i}", "parameters": parameters}}
        for i in range(1024)
    ]
    asked = {"messages": [{"role": "user", "content": "the"}], "max_tokens": 40}
    return CHAT, asked | {"tools": listed, "tool_choice": "required"}, 200


def messages(salt):
    roles = ["user", "assistant"] * 50_000 + ["user"]
    return CHAT, {"messages": [{"role": role, "content": f"{salt}"} for role in roles]}, 400


def choices(salt):
    return completion(n=128, seed=salt)


def probabilities(salt):
    return completion(n=4, n_predict=1000, n_probs=20, seed=salt)


def long_prompt(salt):
    return completion(prompt=f"{salt} ".ljust(4090, "x"), n_predict=5)


def large_body(salt):
    path, body, status = completion(seed=salt)
    return path, json.dumps(body).encode().ljust(32 * MIB), status


def many_values(salt):
    return completion(user=[salt % 10] * 1_999_990)


def long_text(salt):
    return "/tokenize", {"content": f"{salt} the cat".ljust(8 * MIB, "x")}, 200


def explanation(salt):
    return "/reins/explain", {"text": f"{salt} the cat sat" * 3000, "loop_guard": True}, 200


KINDS = [
    bans,
    patterns,
    catastrophic_pattern,
    script,
    rules,
    biases,
    repetition,
    long_grammar,
    ambiguous_grammar,
    too_ambiguous_grammar,
    enum,
    wide_schema,
    tools,
    messages,
    choices,
    probabilities,
    long_prompt,
    large_body,
    many_values,
    long_text,
    explanation,
]
