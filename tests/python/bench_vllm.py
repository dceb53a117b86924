"""What 2,500 real phrases cost a vLLM engine: `sh setup/python.sh bench-vllm LIST`."""

import statistics
import sys
import time

from cpu_vllm import SETTINGS
from vllm import LLM, SamplingParams

import reins
import reins.vllm

SUBJECTS = "lighthouse dragon detective robot baker storm garden train".split()  # noqa: SIM905
TOKENS, ROUNDS = 100, 3


def rate(write):
    began = time.perf_counter()
    return write() / (time.perf_counter() - began)


def compare(llm, phrases, seed):
    chats = [[{"role": "user", "content": f"Tell me a story about a {each}."}] for each in SUBJECTS]
    prompts = llm.get_tokenizer().apply_chat_template(chats, add_generation_prompt=True)[
        "input_ids"
    ]
    own = {"max_tokens": TOKENS, "ignore_eos": True, "temperature": 0.8, "seed": seed}
    rewinds = []

    def alone():
        asked = [{"prompt_token_ids": each} for each in prompts]
        done = llm.generate(asked, SamplingParams(**own), use_tqdm=False)
        return sum(len(each.outputs[0].token_ids) for each in done)

    def banning():
        params = SamplingParams(**own, extra_args={"reins": {"banned_strings": phrases}})
        results = reins.vllm.generate(llm, prompts, params)
        rewinds.extend(result.rewinds for result in results)
        return sum(len(result.tokens) for result in results)

    llm.generate([{"prompt_token_ids": each} for each in prompts], SamplingParams(max_tokens=1))
    rates = {write: rate(write) for write in ([alone, banning], [banning, alone])[seed % 2]}
    print(f"alone {rates[alone]:.1f}, banning {rates[banning]:.1f} tokens a second; {rewinds=}")
    return rates[banning] / rates[alone]


if __name__ == "__main__":
    engine = LLM(**SETTINGS, max_model_len=256)
    ratios = [compare(engine, reins.read_list(sys.argv[1])[:2500], seed) for seed in range(ROUNDS)]
    print(f"throughput with the bans, over that without: {statistics.median(ratios):.2f}")
