"""Swaps blocks of a paged attention cache out to host memory and back, for all layers at once."""

import torch

import ndcopy

LAYERS, BLOCKS, SLOTS = 6, 32, 16
BLOCK_SHAPE = (2, 16, 4, 64)  # Its axes are keys or values, tokens, heads and channels.


def swap_out_with_pytorch(
    pool: torch.Tensor, caches: list[torch.Tensor], slots: list[int], blocks: list[int]
) -> None:
    for layer, cache in enumerate(caches):
        pool[slots, layer] = cache[blocks].cpu()


def main(device: torch.device) -> None:
    caches = [torch.randn(BLOCKS, *BLOCK_SHAPE, device=device).bfloat16() for _ in range(LAYERS)]
    pool = torch.zeros(
        SLOTS, LAYERS, *BLOCK_SHAPE, dtype=torch.bfloat16, pin_memory=device.type == "cuda"
    )
    pairs = [(pool[:, layer], cache) for layer, cache in enumerate(caches)]
    swap_out = ndcopy.IndexedPlan(pairs, skip_negative=True)
    swap_in = ndcopy.IndexedPlan((cache, stored) for stored, cache in pairs)

    # The indices change with each request, and the plans stay. Negative ones are padding.
    slots, blocks = [3, 0, 9], [17, 4, 30]
    swap_out.run_async([*slots, -1], [*blocks, -1]).wait()
    expected = torch.zeros_like(pool)
    swap_out_with_pytorch(expected, caches, slots, blocks)
    assert torch.equal(pool, expected)

    # A layer's work can start as soon as its own blocks have arrived.
    new_blocks = [1, 2, 5]
    for layer, cache in enumerate(caches):
        swap_in[layer].run_async(new_blocks, slots)
        assert torch.equal(cache[new_blocks], cache[blocks])


if __name__ == "__main__":
    main(torch.device("cuda" if torch.cuda.is_available() else "cpu"))
