"""The plug-in under the batch updates of vLLM's first model runner."""

import random

import numpy as np
import pytest
import torch
from serving_vllm import LENGTH, WIDTH, Client, config, params_of
from vllm.v1.sample.logits_processor import (
    BatchUpdate,
    BatchUpdateBuilder,
    MoveDirectionality,
    build_logitsprocs,
)

from reins.vllm._batch import BatchProcessor


def found_by_entry_point():
    built = build_logitsprocs(config(), torch.device("cpu"), False, is_pooling_model=False)
    [ours] = [each for each in built.non_argmax_invariant if isinstance(each, BatchProcessor)]
    return ours


def reshuffle(dice, batch, arriving, lists):
    """Changes the batch as the runner does: it removes, adds, closes the gaps, and swaps."""
    update = BatchUpdateBuilder()
    for row, client in enumerate(batch):
        if len(client.output) == LENGTH or dice.random() < 0.05:
            batch[row] = None
            update.removed_append(row)
            if len(client.output) < LENGTH:
                arriving.append(client)  # preempted
    while arriving and dice.random() < 0.4:
        client = arriving.pop(0)
        row = update.pop_removed()
        if row is None:
            row = len(batch)
            batch.append(None)
        batch[row], lists[client] = client, list(client.output)
        update.added.append((row, client.params, client.prompt, lists[client]))
    while None in batch:
        if last := batch.pop():
            row = update.pop_removed()
            batch[row] = last
            update.moved.append((len(batch), row, MoveDirectionality.UNIDIRECTIONAL))
    if len(batch) > 1 and dice.random() < 0.5:
        a, b = dice.sample(range(len(batch)), 2)
        batch[a], batch[b] = batch[b], batch[a]
        update.moved.append((a, b, MoveDirectionality.SWAP))
    return update.get_and_reset(len(batch))


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_each_request_writes_what_it_writes_alone(seed, is_async):
    dice, processor = random.Random(seed), found_by_entry_point()
    clients = [Client(number) for number in range(12 * seed, 12 * seed + 12)]
    batch, arriving, lists, seen = [], list(clients), {}, set()
    while batch or arriving:
        update = reshuffle(dice, batch, arriving, lists)
        processor.update_state(update)
        if update:
            seen |= {move[2] for move in update.moved} | {"removed" for _ in update.removed}
        if not batch:
            continue
        rows = torch.tensor(np.array([client.logits(client.output) for client in batch]))
        for client, row in zip(batch, processor.apply(rows).numpy(), strict=True):
            token = client.take(row, client.output)
            # While a long prompt is read, the runner samples and throws the token away.
            if client.output or dice.random() < 0.5:
                client.output.append(token)
                lists[client].append(-1 if is_async else token)
    for client in clients:
        assert len(client.output) == LENGTH
        client.check()
    assert seen == {"removed", *MoveDirectionality}


def test_the_requests_own_penalties_count():
    params = params_of({"temp": 0}, presence_penalty=1, frequency_penalty=0.5, repetition_penalty=2)
    processor = found_by_entry_point()
    processor.update_state(
        BatchUpdate(1, removed=[], added=[(0, params, [500], [600, 600])], moved=[])
    )
    # They become 4, 10 / 2 - 1 - 2 * 0.5 = 3, and stay.
    for other, winner in [(3.9, 500), (4.1, 700)]:
        logits = torch.zeros(1, WIDTH)
        logits[0, [500, 600, 700]] = torch.tensor([8, 10, other])
        assert processor.apply(logits).argmax() == winner
