"""Presets and lists as SillyTavern, koboldcpp and mikupad save or send them."""

import json

import pytest
from outcomes import assert_refused, result
from serving import serve

# The fields of a text completion preset, with nothing switched on.
TAVERN = {
    **dict.fromkeys(["temp", "top_p", "tfs", "typical_p", "rep_pen", "rep_pen_slope"], 1),
    **dict.fromkeys(["num_beams", "length_penalty", "encoder_rep_pen", "guidance_scale"], 1),
    **dict.fromkeys(["top_k", "top_a", "epsilon_cutoff", "eta_cutoff", "rep_pen_range"], 0),
    **dict.fromkeys(["freq_pen", "presence_pen", "skew", "smoothing_factor", "min_temp"], 0),
    **dict.fromkeys(["dry_multiplier", "dry_penalty_last_n", "min_length", "rep_pen_size"], 0),
    **dict.fromkeys(["temperature_last", "do_sample", "add_bos_token"], True),
    **dict.fromkeys(["dynatemp", "early_stopping", "ignore_eos_token"], False),
    **dict.fromkeys(["negative_prompt", "grammar_string", "banned_tokens"], ""),
    "max_temp": 2,
    "dry_sequence_breakers": json.dumps(["\n", ":"]),
    "json_schema": {},
    "logit_bias": [],
    "sampler_priority": ["temperature", "quadratic_sampling", "top_k"],
    "samplers": ["top_k", "tfs_z", "typical_p", "top_p", "min_p", "temperature"],
    "sampler_order": [6, 0, 1, 3, 4, 2, 5],
}
ASK = {"prompt": "hi", "seed": 1, "n_predict": 16}
TEXT = "A tapestry, a testament to it. We delve."


@pytest.fixture
def saved(saved):
    return lambda given: saved("saved", given if isinstance(given, str) else json.dumps(given))


@pytest.fixture(scope="module")
def server(program, tiny):
    with serve(program, "-m", tiny("llama"), "-t", 1) as started:
        yield started


@pytest.fixture
def banned(reins, tiny, saved):
    """What a file bans of TEXT, and the warnings."""

    def call(flag, contents, text=TEXT):
        done = reins(
            "explain", "-m", tiny("llama"), "--json", flag, saved(contents), "--text", text
        )
        assert done.returncode == 0, done.stderr
        events = map(json.loads, done.stdout.splitlines())
        return [event["match"] for event in events if "match" in event], done.stderr

    return call


def settings(server, fields):
    return server.post("/completion", {"prompt": "hi", "seed": 1, "genamt": 1} | fields)[
        "generation_settings"
    ]


def text_of(server, fields):
    return server.post("/completion", ASK | fields)["content"]


# ---- Whole presets ----


@pytest.mark.parametrize(
    "preset",
    [TAVERN, {"preset": TAVERN | {"name": "Mine"}}, {"savedsettings": TAVERN}],
    ids=["alone", "master export", "story"],
)
def test_a_preset_gives_a_story_and_no_warning(reins, tiny, server, saved, preset):
    done = reins("run", "-m", tiny("llama"), "-t", 1, "--json", "--preset", saved(ASK | preset))
    plain = text_of(server, {"temperature": 1, "top_k": 0, "top_p": 1})
    assert result(done)["text"] == text_of(server, preset) == plain != text_of(server, {})
    assert "warning" not in done.stderr


def test_what_has_no_use_takes_one_line(reins, saved):
    def warnings(fields):
        done = reins("check", "--preset", saved(fields))
        assert done.returncode == 0
        return done.stdout.splitlines()

    more = {"top_a": 0.2, "smoothing_factor": 0.3, "genamt": 50, "max_length": 8192}
    [line] = warnings(TAVERN | more | {"sampler_order": [5, 6, 0, 1, 2, 3, 4]})
    assert line.endswith(": top_a, smoothing_factor, sampler_order, max_length")
    [line] = warnings({"preset": TAVERN, "instruct": {"wrap": True}, "reasoning": {"prefix": "<"}})
    assert line.endswith(": instruct, reasoning")
    [line] = warnings({"top_a": 0.2} | {f"setting_{n}": n for n in range(200)})
    assert ": top_a, setting_0, " in line
    assert line.endswith(f" and {200 - line.count('setting_')} more")
    page = {f"colour_{n}": n for n in range(200)} | {"eos_ban_mode": "3", "regexreplace_data": [1]}
    story = {"prompt": "Once", "memory": "", "actions": [" upon"], "savedsettings": page}
    [line] = warnings(story)
    assert ": actions, eos_ban_mode, regexreplace_data, colour_0, " in line
    slip, _ = warnings(TAVERN | {"top_a": 0.2, "top_kk": 1})
    assert 'did you mean "top_k"' in slip


@pytest.mark.parametrize(
    ("fields", "meant"),
    [
        ({"freq_pen": 0.5, "presence_pen": 1}, {"frequency_penalty": 0.5, "presence_penalty": 1}),
        ({"repetition_penalty_range": 7}, {"repeat_last_n": 7}),
        ({"genamt": 2, "max_length": 4096}, {"n_predict": 2}),
        ({"genamt": None, "max_length": 3}, {"n_predict": 3}),
        ({"max_new_tokens": 2}, {"n_predict": 2}),
        (
            {"stop_sequence": ["x"], "use_default_badwordsids": True},
            {"stop": ["x"], "ignore_eos": True},
        ),
        ({"extrastopseq": "\\nYou:||$||END"}, {"stop": ["\nYou:", "END"]}),
        ({"Stop-Sequence": ["x"], "TYP_S": 0.5}, {"stop": ["x"], "typical_p": 0.5}),
        ({"savedsettings": {"eos_ban_mode": "2"}}, {"ignore_eos": True}),
        ({"savedsettings": {"eos_ban_mode": 0}}, {"ignore_eos": False}),
        (
            {"dry_sequence_breakers": '"\\n", ":", "\\""'},
            {"dry_sequence_breakers": ["\n", ":", '"']},
        ),
        ({"dry_sequence_breakers": '"'}, {"dry_sequence_breakers": ['"']}),
        ({"miro_type": 2, "typ_s": 0.5}, {"mirostat": 2, "typical_p": 0.5}),
        (
            {"dynatemp": True, "min_temp": 0.5, "max_temp": 2},
            {"temperature": 1.25, "dynatemp_range": 0.75},
        ),
        (
            {"dynatemp": False, "min_temp": 0.5, "max_temp": 2, "temp": 2},
            {"temperature": 2, "dynatemp_range": 0},
        ),
    ],
)
def test_a_setting_means_what_it_does_there(server, fields, meant):
    assert meant.items() <= settings(server, fields).items()


def test_the_order_of_the_samplers(server):
    def order(fields):
        return " ".join(settings(server, fields)["samplers"])

    assert order({"sampler_order": [5.0, 6, 0, 1, 2, 3, 4]}) == (
        "seqrep dry temperature top_n_sigma penalties top_k top_p min_p tfs_z typ_p xtc adaptive_p"
    )
    assert order(TAVERN) == order({})
    assert order({"samplers": ["min_p", "top_k"]}) == "seqrep min_p top_k"
    reordered = order(TAVERN | {"samplers": ["min_p", "top_k"]}).split()
    assert reordered.index("penalties") < reordered.index("min_p") < reordered.index("top_k")


def test_grammars_and_schemas(reins, server, saved):
    gbnf = {"grammar_string": 'root ::= "yes"', "reasoning_tokens": "none"}
    assert text_of(server, gbnf) == text_of(server, TAVERN | gbnf) == "yes"
    both = TAVERN | gbnf | {"json_schema": {"const": "no"}}
    assert text_of(server, both) == '"no"'
    assert "json_schema takes its place" in reins("check", "--preset", saved(both)).stdout
    any_json = text_of(server, {"json_schema": {}})
    assert any_json != text_of(server, {})
    allowed = {"json_schema": {}, "grammar_string": "", "json_schema_allow_empty": True}
    assert text_of(server, allowed) == any_json


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"sampler_order": [6, 6]}, "sampler_order must be an array of different numbers"),
        ({"sampler_order": [7]}, "sampler_order must be"),
        ({"sampler_order": "6,0"}, "sampler_order must be"),
        ({"genamt": "long"}, "genamt: max_tokens must be a whole number"),
        ({"dynatemp": True}, "dynatemp needs numbers in min_temp and max_temp"),
        ({"banned_tokens": '"a"\n"b'}, "banned_tokens: line 2: this quote is never closed"),
        ({"banned_tokens": '"a"\n[sighs]'}, 'banned_tokens: line 2: "sighs" is no token id'),
        ({"banned_tokens": "“delve”"}, "banned_tokens: line 1: single or typographic quotes"),
        ({"logit_bias": [{"text": "a"}]}, "logit_bias: an entry must be like"),
        ({"logit_bias": [{"text": "[a]", "value": 1}]}, "logit_bias: [a] is no list of token ids"),
    ],
)
def test_a_bad_value_names_its_field(reins, tiny, server, saved, fields, message):
    assert server.refusal("/completion", {"prompt": "hi"} | fields).startswith(message)
    done = reins("check", "-m", tiny("llama"), "--preset", saved(fields))
    assert done.returncode == 2
    assert f"saved:1:2: error: {message}" in done.stdout + done.stderr


# ---- Bans and biases ----


@pytest.mark.parametrize(
    "fields",
    [
        {"banned_tokens": '"tapestry"\n"a testament to"'},
        {"banned_tokens": '\r\n "Tapestry" \r\n\r\n"a testament to",\r\n'},
        {"banned_tokens": '[70, 71]\ntapestry\n"a testament to"\n[72]'},
        {"banned_tokens": '"tapestry"', "global_banned_tokens": '"a testament to"'},
        {"banned_tokens": '[\n"tapestry",\n"a testament to"\n]'},
        {"banned_tokens": "tapestry||$||a testament to"},
        {"savedsettings": {"tokenbans": "tapestry||$||a testament to||$||"}},
        {"ban": ["tapestry"], "banned_strings": ["a testament to"]},
        {"Banned-Tokens": '"tapestry"\n"a testament to"'},
        {"ban": "tapestry", "banned_strings": "a testament to"},
        {"ban_regex": ["tap\\w+y"], "banned_regex": ["a testa?ment to"]},
    ],
)
def test_bans_in_any_form(banned, fields):
    assert banned("--preset", fields) == (["tapestry", "a testament to"], "")


def test_bans_that_are_switched_off(banned):
    assert banned("--preset", {"banned_tokens": '"delve"', "send_banned_tokens": False}) == ([], "")


def test_tokens_by_id_and_by_text(server):
    def biases(**fields):
        return {each["token"]: each["bias"] for each in settings(server, fields)["logit_bias"]}

    def tokens(text):
        return server.post("/tokenize", {"content": text})["tokens"]

    def rows(*pairs):
        return [{"id": "1f", "text": text, "value": value} for text, value in pairs]

    assert biases(logit_bias=rows(("the ", -100))) == dict.fromkeys(tokens(" the"), -100)
    assert tokens(" the") != tokens("the")
    assert biases(logit_bias=rows(("{the}", 2), ("", 0))) == dict.fromkeys(tokens("the"), 2)
    assert biases(logit_bias=rows(("[70, 71]", 1), ("[71]", 3))) == {70: 1, 71: 3}
    assert biases(logitbiasdict={"70": 1}) == {70: 1}
    for fields in (
        {"banned_tokens": "[70]\n[71, 72]"},
        {"custom_token_bans": "70, 71,72"},
        {"custom_token_bans": [70, 71, 72]},
    ):
        assert biases(**fields) == dict.fromkeys([70, 71, 72])


@pytest.mark.parametrize(
    "contents",
    ["tapestry||$||delve", "\ufeff||$||tapestry||$|| ||$||\r\n\r\ndelve||$||zz\\nzz||$|| \r\n"],
)
def test_a_list_of_koboldcpp_s(banned, server, contents):
    assert banned("--banned-string-file", contents) == (["tapestry", "delve"], "")
    entries = server.post("/reins/list", {"text": contents})["entries"]
    assert entries in (["tapestry", "delve"], ["tapestry", "delve", "zz\nzz"])


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("word,count\ndelve,12\ntapestry,3", '"delve,12" ends in a number'),
        ("zzzz\ndelve; 0,5", "ends in a number"),
        ('["tapestry||$||delve"]', "koboldcpp's separator"),
        ('"{{char}} smirks"', "a macro of SillyTavern's"),
        ('"zzzz"\n[42, 69]', "looks like token ids"),
        ("- delve\n- tapestry", "starts with a bullet"),
        ("1. delve\n2. tapestry", "starts with a bullet or a number"),
        ("delve, tapestry, testament", "is one phrase, commas and all"),
    ],
)
def test_a_list_in_another_format_gets_a_warning(banned, contents, cause):
    found, warnings = banned("--banned-string-file", contents)
    assert found == []
    assert cause in warnings
    assert len(warnings.splitlines()) == 1


@pytest.mark.parametrize("field", ["stopping_strings", "dry_sequence_breakers"])
def test_a_macro_gets_a_warning_in_any_list(banned, field):
    _, warnings = banned("--preset", {field: ["END", "{{user}}:"]})
    assert '"{{user}}:" holds a macro' in warnings


def test_phrases_that_only_resemble_those_get_none(banned):
    contents = "1,000\nJuly 4, 1776\n- and yet\nslowly, softly, surely\n[laughs]\ndelve"
    assert banned("--banned-string-file", contents) == (["delve"], "")


# ---- Flags ----


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("--ban-file", "--banned-string-file"),
        ("--regex-file", "--banned-regex-file"),
        ("--rep-penalty", "--penalty-repeat"),
        ("--max-length", "--max-tokens"),
        ("--tmep", "--temp"),
        ("--prot", None),  # --port is the server's
        ("--ban-lists", None),  # and --ban-list the benchmark's
    ],
)
def test_only_a_flag_of_that_command_is_suggested(reins, typed, meant):
    assert_refused(reins("run", typed, "x"), f"did you mean {meant}?" if meant else "--help")
