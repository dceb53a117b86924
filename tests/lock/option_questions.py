"""Questions about every flag, variable and field, made from the release's own lists of them."""

import itertools
import re
from dataclasses import dataclass

from product import ROOT

COMMANDS = ["run", "check", "explain", "phrases", "serve", "bench"]
ONLY_ONCE = ("script", "preset")

# For flags whose values are checked as they are read. Any other text can be "file".
FLAG_VALUES = {"logit_bias": "70+1", "samplers": "top_k;temperature"}
# A value for each field that is no number, switch or choice.
FIELD_VALUES = {
    "samplers": "top_k;temperature",
    "spec_type": "ngram-simple",
    "script": '(" dog dog" : 999)',
    "banned_strings": [" the", " cat"],
    "banned_regex": ["[dm][ao]"],
    "banned_regex_case_insensitive": ["[DM][AO]"],
    "stop": ["n"],
    "logit_bias": [[113, 5]],
    "dry_sequence_breakers": ["."],
    "allowlist_unicode_rule": ["0x61..0x66"],
    "allowlist_pieces": [" cat"],
    "allowlist_keyword": ["a"],
    "reasoning_tokens": "<a>,</a>",
    "tool_call_tokens": ["<call>"],
    "reasoning_budget_message": "Enough.",
    "grammar": "root ::= [a-f]+",
    "json_schema": {"enum": ["yes", "no"]},
    "chat_template_kwargs": {"a": 1},
}
# What some of them need beside them.
FIELD_COMPANY = {
    "allowlist_pieces": {"allowlist_unicode_rule": ["0x61..0x66"]},
    "allowlist_keyword": {"allowlist_unicode_rule": [["0x61..0x62"], ["0x78..0x7a"]]},
    "spec_ngram_size_n": {"spec_type": "ngram-map-k"},
    "spec_ngram_size_m": {"spec_type": "ngram-map-k"},
    "spec_ngram_min_hits": {"spec_type": "ngram-map-k"},
}


@dataclass
class Option:
    """A row of docs/options.md."""

    name: str
    spellings: list
    negations: list
    value: str
    default: str
    commands: tuple
    is_field: bool

    def bounds(self):
        found = re.match(r"(?:whole, )?(-?[\d.]+(?:e\+?\d+)?|-inf) to ([\d.e+]+)", self.value)
        return list(found.groups()) if found else []

    def choices(self):
        return self.value.split("|") if self.default and "|" in self.value else []

    def flag_values(self):
        if self.value == "switch":
            return []
        return self.bounds() or self.choices() or [FLAG_VALUES.get(self.name, "file")]

    def field_value(self):
        """One that is not the default."""
        if self.value == "switch":
            return self.default != "on"
        if self.choices():
            return next(choice for choice in self.choices() if choice != self.default)
        if not self.bounds():
            return FIELD_VALUES[self.name]
        lowest, highest = map(float, self.bounds())
        numbers = (3, 2) if self.value.startswith("whole") else (0.25, -0.25)
        return next(number for number in numbers if lowest <= number <= highest)


def read_options():
    options = []
    for section in (ROOT / "docs" / "options.md").read_text().split("\n## ")[1:]:
        users = re.search(r"^For .*", section, re.MULTILINE)[0]
        for row in re.findall(r"^\| (`.*) \|$", section, re.MULTILINE):
            names, aliases, value, default = (cell.strip() for cell in row.split(" | ")[:4])
            spellings = re.findall(r"`([^`]+)`", names + aliases)
            option = Option(
                name=spellings[0],
                spellings=spellings,
                negations=re.findall(r"`([^`]+)` \(off\)", aliases),
                value=value.replace("\\|", "|"),
                default=default,
                commands=tuple(re.findall(r"`(\w+)`", users)),
                is_field="requests" in users and not spellings[0].endswith("_file"),
            )
            options.append(option)
    assert len(options) > 150, "docs/options.md has another format now"
    return options


def flag_of(spelling):
    return spelling if spelling.startswith("-") else "--" + spelling.replace("_", "-")


def variable_of(flag):
    return "LLAMA_ARG_" + flag.removeprefix("--").replace("-", "_").upper()


def uses_of(option):
    """Each spelling, each choice, both ends of the range, and the form with `=`."""
    flags, values = [flag_of(each) for each in option.spellings], option.flag_values()
    if not values:
        return [*flags, f"{flags[0]}=off"]
    others = [f"{flags[0]}={value}" for value in values[1:] or values]
    return [f"{flag} {values[0]}" for flag in flags] + others


def own_flags(options):
    yield {"ask": "help", "commands": COMMANDS}
    for commands, group in itertools.groupby(options, lambda option: option.commands):
        together = []
        for option in group:
            if option.name in ONLY_ONCE:
                for use in uses_of(option):
                    yield {"ask": "accepts", "commands": commands, "flags": [use]}
            elif option.name == "jinja":
                yield {
                    "ask": "accepts",
                    "commands": commands,
                    "flags": uses_of(option)[:-1],
                    "ignored": True,
                }
            else:
                together += uses_of(option)
        if together:
            yield {"ask": "accepts", "commands": commands, "flags": together}


def fate_of(done):
    if done.returncode == 0:
        return "ignored" if done.stderr else "works"
    return "refused" if "is not supported" in done.stderr else "no flag"


def foreign_source():
    [path] = (ROOT / "src").rglob("foreign.c")
    return path.read_text()


def foreign_uses():
    """llama-server's flags. Some of these words are only from messages, and prove to be none."""
    uses = []
    for flag, form in re.findall(r'(?<=[" ])(--?[a-zA-Z][\w.-]*)([=?]?)(?=[" ])', foreign_source()):
        uses += {"": [flag], "=": [f"{flag} 1"], "?": [flag, f"{flag} on"]}[form]
    assert len(uses) > 250, "foreign.c has another format now"
    return list(dict.fromkeys(uses))


def foreign_flags(product):
    fates = {use: fate_of(product.read_flags("serve", [use])) for use in foreign_uses()}
    for fate in ("works", "ignored"):
        flags = [use for use in fates if fates[use] == fate]
        yield {
            "ask": "accepts",
            "commands": ["serve"],
            "flags": flags,
            "ignored": fate == "ignored",
        }
    yield from ({"ask": "knows", "flag": use} for use in fates if fates[use] == "refused")
    for flag, option in {"--draft": "spec_n_max", "--draft-n-min": "spec_n_min"}.items():
        yield {"ask": "blames", "option": option, "flags": [f"{flag} many"]}


def variables(product, options):
    option_of = {flag_of(spelling): option for option in options for spelling in option.spellings}
    flags = [*option_of, *(use.split()[0] for use in foreign_uses())]
    flag_by_name = {variable_of(flag): flag for flag in flags if flag.startswith("--")}
    irregular = dict(re.findall(r'\{"([A-Z_]+)", "([\w-]+)"\}', foreign_source()))
    assert len(irregular) > 20, "foreign.c has another format now"
    flag_by_name |= {name: f"--{flag}" for name, flag in irregular.items()}

    together = {"works": {}, "ignored": {}}
    for name, flag in flag_by_name.items():
        option = option_of.get(flag)
        env = {name: ((option and option.flag_values()) or ["1"])[0]}
        done = product.read_flags("serve", env=env)
        if fate_of(done) not in together or "names no flag" in done.stderr:
            continue
        if option and option.name in ONLY_ONCE:
            yield {"ask": "accepts", "commands": ["serve"], "env": env}
        else:
            together[fate_of(done)] |= env
        if name in irregular and option and option.default and "_NO_" not in name:
            yield {"ask": "blames", "option": option.name, "env": {name: "many"}}
    for fate, env in together.items():
        yield {"ask": "accepts", "commands": ["serve"], "env": env, "ignored": fate == "ignored"}


def flags(product):
    options = read_options()
    return [*own_flags(options), *foreign_flags(product), *variables(product, options)]


def fields():
    every_name = []
    for option in read_options():
        if option.is_field:
            names = [name for name in option.spellings if not name.startswith("-")]
            every_name += names
            question = {"ask": "field", "names": names, "value": option.field_value()}
            yield question | {"beside": FIELD_COMPANY.get(option.name, {})}
    for path in ("/completion", "/v1/completions", "/v1/chat/completions"):
        asked = (
            {"messages": [{"role": "user", "content": "a"}]} if "chat" in path else {"prompt": "a"}
        )
        # This name of the limit gives way to all its others.
        body = asked | {"max_new_tokens": 1}
        yield {"ask": "refuses", "path": path, "body": body, "fields": every_name}
