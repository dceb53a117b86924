"""The plug-in in the request slots of vLLM's second model runner."""

import random

import numpy as np
import pytest
import torch
from serving_vllm import LENGTH, WIDTH, Client, config, params_of
from vllm.exceptions import VLLMValidationError
from vllm.v1.worker.cpu.buffer_utils import UvaBuffer
from vllm.v1.worker.gpu.sample.logits_processor import (
    LogitsContext,
    build_custom_logits_processors,
    build_custom_logits_processors_params_validator,
)
from vllm.v1.worker.gpu.states import RequestState

SLOTS = 4


def write_tokens(states, slot, client):
    """The runner does this in Triton kernels, which need a GPU."""
    tokens = client.prompt + client.output
    states.all_token_ids.gpu[slot, : len(tokens)] = torch.tensor(tokens)
    states.total_len.gpu[slot] = len(tokens)


def context_of(rows):
    """For rows of (slot, client, drafts so far)."""
    slots = np.array(list(dict.fromkeys(slot for slot, _, _ in rows)))
    texts = [client.prompt + client.output + drafts for _, client, drafts in rows]
    return LogitsContext(
        expanded_idx_mapping=torch.tensor([slot for slot, _, _ in rows]),
        idx_mapping=torch.tensor(slots),
        idx_mapping_np=slots,
        expanded_local_pos=torch.tensor([len(drafts) for _, _, drafts in rows]),
        input_ids=torch.tensor([text[-1] for text in texts], dtype=torch.int32),
        pos=torch.tensor([len(text) - 1 for text in texts]),
        seq_lens_upper_bound_np=np.full(len(slots), 128),
    )


def guesses(dice, client, most):
    ahead = client.expected[len(client.output) : LENGTH - 1][: dice.randint(0, most)]
    return [token if dice.random() < 0.7 else 500 for token in ahead]


@pytest.mark.parametrize("most_drafts", [0, 3])
@pytest.mark.parametrize("seed", range(3))
def test_each_request_writes_what_it_writes_alone(seed, most_drafts, monkeypatch):
    monkeypatch.setattr("vllm.v1.worker.gpu.buffer_utils.UvaBuffer", UvaBuffer)
    dice = random.Random(seed)
    states = RequestState(
        SLOTS, 128, 64, most_drafts, WIDTH, torch.device("cpu"), use_dense_all_token_ids=True
    )
    [processor] = build_custom_logits_processors(config(), states, is_pooling_model=False)
    clients = [Client(number) for number in range(12 * seed, 12 * seed + 12)]
    running, arriving, accepted = {}, list(clients), 0
    while running or arriving:
        while arriving and len(running) < SLOTS:
            client, name = arriving[0], str(arriving.pop(0).number)
            states.add_request(name, len(client.prompt), client.prompt + client.output, 0, LENGTH)
            running[slot := states.req_id_to_index[name]] = client
            assert processor.add_request(slot, client.params) == client.steered
            write_tokens(states, slot, client)

        rows = []
        for slot, client in dice.sample(sorted(running.items()), dice.randint(1, len(running))):
            drafts = guesses(dice, client, most_drafts)
            rows += [(slot, client, drafts[:count]) for count in range(len(drafts) + 1)]
        asked = [client.output + drafts for _, client, drafts in rows]
        logits = np.array([row[1].logits(tokens) for row, tokens in zip(rows, asked, strict=True)])
        processed = processor.apply(torch.tensor(logits), context_of(rows)).numpy()
        for (slot, client, drafts), tokens, row in zip(rows, asked, processed, strict=True):
            if client.output == tokens:
                client.output.append(client.take(row, tokens))
                write_tokens(states, slot, client)
                accepted += bool(drafts)

        for slot, client in list(running.items()):
            if len(client.output) == LENGTH or dice.random() < 0.05:
                states.remove_request(str(running.pop(slot).number))
                arriving += [client] * (len(client.output) < LENGTH)
    for client in clients:
        assert len(client.output) == LENGTH
        client.check()
    assert (accepted > 0) == (most_drafts > 0)


def test_the_front_end_refuses_bad_options():
    validate = build_custom_logits_processors_params_validator(None)
    validate(params_of({"temp": 1}))
    with pytest.raises(VLLMValidationError, match="reins: unknown option"):
        validate(params_of({"tmep": 1}))
