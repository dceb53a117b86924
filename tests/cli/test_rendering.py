"""Chat templates against transformers, and at their limits."""

import time
from pathlib import Path

import gguf
import pytest
from chats import AWKWARD, CHATS, QUESTION, Ours, RefusalError, Theirs, outcome, said

TEMPLATES = sorted((Path(__file__).parent / "templates").glob("*.jinja"))
REFUSALS = {
    ("alternating", "out of turn"),
    ("headers", "two calls"),
    ("reasoner", "prefill in parts"),
}


@pytest.fixture
def ours(program):
    render = Ours(program.parent / "tests" / "render_chat")
    yield render
    render.process.communicate()
    assert render.process.returncode == 0


@pytest.fixture(scope="module")
def theirs():
    return Theirs()


@pytest.mark.parametrize("chat", CHATS)
@pytest.mark.parametrize("path", TEMPLATES, ids=lambda path: path.stem)
def test_whole_templates(ours, theirs, path, chat):
    expected = outcome(theirs, path.read_text(), CHATS[chat])
    assert (expected is None) == ((path.stem, chat) in REFUSALS)
    assert outcome(ours, path.read_text(), CHATS[chat]) == expected


def test_the_real_models_template(ours, theirs, chat_model):
    template = gguf.GGUFReader(chat_model).get_field("tokenizer.chat_template").contents()
    assert QUESTION["content"] in ours(template, **CHATS["one turn"])
    for name in CHATS:
        assert outcome(ours, template, CHATS[name]) == outcome(theirs, template, CHATS[name]), name


FLOATS = [0.0, -0.0, 1.0, 0.1, 1 / 3, 1e-4, 9.9e-5, 1e-5, 1e15, 1e16, 1.5e300, 5e-324, -2.5e-10]
VALUES = {
    "text": AWKWARD + "\0\x1f\x85\xad\u200b\U000e0001 ",
    "floats": FLOATS,
    "data": {"z": [1, -2, 2**62, None, True], "a": {}, "é'": [[], {"k": 'a"b'}], "items": "x"},
    "people": [{"name": "Bo", "age": 3}, {"name": "al", "age": 20}, {"name": "Cy", "age": 3}],
    "odd": ["nan", "-inf"],
    "nothing": None,
}
EXPRESSIONS = r"""
data, floats, [text], [text[:5]], ["it's"], (1,), (1, 2), nothing, [missing], true
floats | join(" "), floats | map("string") | list, 7 / 2, 7 // 2, -7 % 3, 2 ** 10, 1e-5 | trim
"a" ~ data ~ nothing ~ true ~ 2.0 ~ missing
data | tojson, floats | tojson, text | tojson, nothing | tojson, (1, 2) | tojson
text | tojson(ensure_ascii=true), text | tojson(true), {1: 2, none: 3, 1.5: false} | tojson
data | tojson(indent=2), data | tojson(indent=0), data | tojson(indent="\t")
data | tojson(indent=none)
data | tojson(sort_keys=true, separators=(",", ":")), data | tojson(false, 1, [" ,", " = "])
odd | map("float") | list | tojson, odd | map("float") | list, ([1] + [2]) | tojson
text.strip(), text.lstrip(), text.rstrip(), text | trim, "xxaxx".strip("x"), "xax" | trim("x")
text.split(), " a  b c ".split(none, 1), " a  b c ".rsplit(maxsplit=1), "".split(), "".split(",")
"a,b,,c".split(","), "a,b,,c".split(",", 1), "a,b,,c".rsplit(",", 2), "a b".split(maxsplit=0)
"a=b=c".partition("="), "a=b=c".rpartition("="), "a".partition("="), "a".rpartition("=")
"abc".removeprefix("a"), "abc".removesuffix("a"), "é=".index("="), "é=".find("="), "a".find("b")
"ab".startswith(("x", "a")), "ab".endswith("b"), "a b".title(), "aB".capitalize(), "ß".upper()
"a-b".replace("-", ""), "-".join(["a", "b"]), "{} {x}".format(1, x=2), "a\nb\r\n".splitlines()
text[1], text[-3:], text[::-1], text | length, "東" in text, "=" * 3, "%s: %d" | format("a", 2)
data.get("b"), data.get("b", 1), data.keys() | list, data.items() | list, data["items"], data.copy()
data.z.index(-2), data.z.count(-2), data.z[-1], data.z[9], data.z[1:] + [0], data | dictsort
people | sort(attribute="name") | join("/", attribute="name"), people | sum(attribute="age")
people | selectattr("age", "lt", 9) | map(attribute="name") | list, people | first, people | last
[3, 1, 3] | unique | list, range(1, 7, 2) | list, [1, 2] | reverse | list, [1, 5] | max
missing | length, missing | items | list, missing | trim, missing | join, nothing | trim
missing | default("d"), nothing | default("d"), "" | default("d", boolean=true), 0 | d(1, true)
"x" | int, " 12 " | int, "3.9" | int, "ff" | int(base=16)
"x" | float, "1.5" | float, 2.567 | round(1)
"a\nb" | indent(2), "a\nb" | indent(2, true), "<&>" | e, "<" ~ "<" | safe
[nothing, missing, text, data, 1, true, [1] + [2], data.z[1:]] | select("iterable") | list | length
nothing is sequence, text is sequence, data is sequence, data.z[1:] is sequence, 1 is sequence
true is number, true is integer, 1.0 is float, data is mapping, nothing is none, 1 is sameas true
bos_token, eos_token, tools, documents, add_generation_prompt
dict(b=1, a=2), 'a' "b", "\u00e9\x41"
strftime_now("%Y %% %z%Z %-Y"), strftime_now(""), strftime_now("%f") | length
"""


@pytest.mark.parametrize("expressions", EXPRESSIONS.strip().split("\n"))
def test_expressions(ours, theirs, expressions):
    template = "{% for value in [" + expressions + "] %}{{ value }}\n{% endfor %}"
    chat = {"messages": [QUESTION], "variables": VALUES}
    assert ours(template, **chat) == theirs(template, **chat)


@pytest.mark.parametrize(
    "template",
    [
        "a\n  {% if true %}\n b\n\t{% endif %}\nc\n\n",
        "a\r\n  {% if true %}\r\n b\r{{ 'c\r\nd' }}{% endif %}\r\n",
        "  {%+ if true +%}\n a {# note #}\n  {# note #}\n {{ 1 }}\n {%- endif -%} \n b",
        "{% raw %}{% generation %}{% endraw %}\n{{ '{% generation %}' }}",
        "{% set generation = 1 %}{%- generation -%} {% set generation = 2 %}a {%- endgeneration %}"
        "{{ generation }}",
        "{% set n = 0 %}{% for i in range(3) %}{% set n = n + 1 %}{{ n }}{% endfor %}{{ n }}",
        "{% for i in [] %}a{% else %}b{% endfor %}",
        "{% for k in {'z': 1, 'a': 2} %}{{ k }}{% endfor %}",
        "{% set ns = namespace() %}{% set ns.a = 1, 'b' -%} "
        "{%- set ns.b = 1 if false else [ns.a] %}"
        "{% set ns.c %}c{% endset %}{% set ns.d = namespace(e=2) %}"
        "{{ [ns.a, ns.b, ns.c, ns.d.e] }}",
        "{% set block | upper %} a {% endset %}{{ block }}{% filter trim %} b {% endfilter %}",
        "{% macro m(a, b=2) %}{{ a }}{{ b }}{{ caller() }}{% endmacro %}"
        "{% call m(1) %}c{% endcall %}",
    ],
)
def test_statements_and_white_space(ours, theirs, template):
    assert ours(template, messages=[QUESTION]) == theirs(template, messages=[QUESTION])


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{% if x %}", "syntax error"),
        ("{{ 'open }}", "syntax error"),
        ("{% include 'other' %}", "include"),
        ("{{ 1 | nonsense }}", "nonsense"),
        ("{{ missing.role }}", "undefined"),
        ("{{ 'a' + none }}", "string and none"),
        ("{{ missing | tojson }}", "undefined can't be written as JSON"),
        ("{{ 1 | tojson(indnet=2) }}", "indnet"),
        ("{{ messages.append(1) }}", "append would change a value"),
        ("{{ raise_exception('no \x1b[2J %s') }}", r"it refuses the conversation: no \x1B[2J %s"),
    ],
)
def test_errors_name_the_cause_and_the_line(ours, theirs, template, cause):
    template = "{% generation %}\r\n{% endgeneration %}\n" + template
    assert outcome(theirs, template, CHATS["one turn"]) is None
    with pytest.raises(RefusalError, match=r"^template:3: ") as refusal:
        ours(template, messages=[QUESTION])
    assert cause in str(refusal.value)


def repeated(times, step, start="[]"):
    loop = f"{{% for i in range({times}) %}}{{% set ns.x = {step} %}}{{% endfor %}}"
    return f"{{% set ns = namespace(x={start}) %}}{loop}"


RUNAWAYS = {
    "loops": ("{% for i in range(99999) %}" * 3 + "{% endfor %}" * 3, "steps"),
    "range": ("{{ range(10 ** 12) | list }}", "range"),
    "recursion": ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recursion"),
    "doubling": (repeated(99, "ns.x ~ ns.x", "'a'"), "steps"),
    "output": ("{% for i in range(99999) %}" + "a" * 9999 + "{% endfor %}", "32 MiB"),
    "indent": ("{{ [[1]] | tojson(indent=10 ** 15) }}", "32 MiB"),
    "shared lists": (repeated(99, "[ns.x, ns.x]") + "{{ ns.x ~ '' }}", "steps"),
    "shared lists printed": ("{% set x = [x or 0, x or 0] %}" * 99 + "{{ x | tojson }}", "steps"),
    "shared lists compared": ("{% set x, y = [x, x], [y, y] %}" * 99 + "{{ x == y }}", "after 5s"),
    "deep lists": (repeated(99999, "[ns.x]"), "nested over 200"),
    "deep dictionaries": (repeated(99999, "{'a': ns.x}"), "nested over 200"),
    "late cycle": (
        repeated(1, "{'a': ns.x}", "namespace()")
        + "{% set inner = ns.x.a %}{% set inner.outer = ns.x %}",
        "may not hold itself",
    ),
    "deep lists printed": ("{% set x = [[[[x]]]] %}" * 9999 + "{{ x }}", "nested over 200"),
    "cycle": (repeated(1, "{'a': [ns]}") + "{{ ns ~ '' }}", "may not hold itself"),
    "brackets": ("{{ " + "[" * 9999 + " }}", "recursion"),
    "operators": ("{{ x" + ".a" * 300_000 + " }}", "undefined"),
    "source": ("a" * (2**20 + 1), "larger than 1 MiB"),
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_runaway_templates_are_refused_quickly(ours, name):
    template, cause = RUNAWAYS[name]
    start = time.monotonic()
    with pytest.raises(RefusalError, match=cause):
        ours(template, messages=[QUESTION])
    assert time.monotonic() - start < 10


def wrapped(depth):
    return [wrapped(depth - 1)] if depth > 0 else 0


AT_THE_LIMIT = {
    "printed": (32 << 20, lambda n: (f"{{{{ 'a' * {n} }}}}", {}), "32 MiB"),
    "nested": (200, lambda n: ("{% set x = [x or 0] %}" * n + "{{ x }}", {}), "200 deep"),
    "given": (127, lambda n: ("{{ x }}", {"x": wrapped(n - 1)}), "127 deep"),
}


@pytest.mark.parametrize("name", AT_THE_LIMIT)
def test_just_under_and_just_over(ours, name):
    limit, of_size, cause = AT_THE_LIMIT[name]

    def render(size):
        template, variables = of_size(size)
        return ours(template, messages=[QUESTION], variables=variables)

    assert len(render(limit)) >= limit
    with pytest.raises(RefusalError, match=cause):
        render(limit + 1)


def test_steps_just_under_and_just_over(ours):
    """A round of the outer loop takes about 30,000 steps, and 2 million are allowed."""
    template = "{% for i in range(x) %}{% for j in range(10000) %}{% endfor %}{% endfor %}."
    assert ours(template, messages=[QUESTION], variables={"x": 50}) == "."
    with pytest.raises(RefusalError, match="steps"):
        ours(template, messages=[QUESTION], variables={"x": 100})


def test_a_long_conversation_is_no_runaway(ours, theirs):
    template = (
        "{% for a in messages %}{% for b in messages %}{% if b.role == 'tool' %}!{% endif %}"
        "{% endfor %}{{ a.content }}{% endfor %}"
    )
    messages = [said("user", "a")] * 800
    assert ours(template, messages=messages) == theirs(template, messages=messages)


def test_a_template_may_rebuild_a_long_conversation(ours):
    template = (
        "{% set ns = namespace(kept=[]) %}{% for m in messages %}"
        "{% set ns.kept = ns.kept + [dict(m, parts=[[]] * 200)] %}{% endfor %}"
        "{{ ns.kept | length }}"
    )
    assert ours(template, messages=[QUESTION] * 1000) == "1000"


@pytest.mark.parametrize(
    ("chat", "cause"),
    [
        ({"messages": []}, "at least one message"),
        ({"messages": [QUESTION, "hi"]}, "message 2 is not an object"),
        ({"messages": [said("assistant", None)], "ending": "prefill"}, "no text to go on with"),
        ({"messages": [said("assistant", [])], "ending": "prefill"}, "no text to go on with"),
        ({"messages": [QUESTION], "ending": "prefill"}, "leaves out the last message"),
    ],
)
def test_bad_conversations(ours, chat, cause):
    with pytest.raises(RefusalError, match=cause):
        ours("{{ messages | length }}", **chat)
