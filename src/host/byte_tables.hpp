// Converts elements of one byte by looking their results up in tables.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ndcopy::detail {

/// Holds one byte of the result for each of the 256 values of a source of one byte.
using ByteTable = std::array<std::uint8_t, 256>;

/// Writes `count` dense results. `tables` has a table for each byte of a result, and is aligned to
/// 16 bytes. `dst` may equal `src` if the results have one byte.
using LookupFunction = void (*)(std::byte* dst, const std::byte* src, std::int64_t count,
                                const ByteTable* tables);

/// Returns the processor's best loop for results of 1 or 2 bytes.
LookupFunction lookup_function(std::size_t result_bytes);

}  // namespace ndcopy::detail
